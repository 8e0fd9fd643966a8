import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MiB } from "../../protocol/limits.ts";
import { GitError, type GitOptions, git, linesOf } from "./git.ts";
import type { Store } from "./store.ts";

export const historyLimits = { commits: 1000, bytes: 256 * MiB } as const;

/** The commits whose parents a shallow clone lacks. */
export function readShallow(gitDir: string): string[] {
  const file = join(gitDir, "shallow");
  return existsSync(file) ? linesOf(readFileSync(file, "utf8")) : [];
}

export interface Walk {
  store: Store;
  /** The snapshot commit. Its files are sent anyway, so they do not count as history. */
  commit: string;
  head: string;
  /** Commits to treat as having no parents. */
  shallow: string[];
}

/** Runs git as if `shallow` were the store's own list, which other commands may be using. */
export async function withShallow<Result>(store: Store, shallow: string[], run: (git: GitOptions) => Promise<Result>) {
  const file = store.scratch();
  writeFileSync(file, shallow.map((id) => `${id}\n`).join(""));
  try {
    return await run({ ...store.git, env: { ...store.git.env, GIT_SHALLOW_FILE: file } });
  } finally {
    rmSync(file);
  }
}

/** Where to cut the history so that it is whole and within the limits, or null if not even `head` is. */
export async function cutHistory(walk: Walk): Promise<string[] | null> {
  for (const count of [historyLimits.commits, 50, 1]) {
    const parents = await commitsOf(walk, [`--max-count=${count}`]);
    if (!parents) continue;
    const lacking = new Set(walk.shallow);
    const cut = [...parents].filter(([id, its]) => lacking.has(id) || its.some((parent) => !parents.has(parent)));
    const shallow = cut.map(([id]) => id);
    if (await fits({ ...walk, shallow }, [])) return shallow;
  }
  return null;
}

/** The commits that `head` has gained since `known`, or null if they are too many or not whole. */
export async function commitsSince(walk: Walk, known: string): Promise<string[] | null> {
  const parents = await commitsOf(walk, [`--max-count=${historyLimits.commits + 1}`, `^${known}`]);
  if (!parents || parents.size > historyLimits.commits) return null;
  return (await fits(walk, [`^${known}`, `^${known}^{tree}`])) ? [...parents.keys()] : null;
}

async function commitsOf(walk: Walk, args: string[]) {
  const listed = await revList(walk, ["--parents", ...args]);
  if (listed === null) return null;
  return new Map(linesOf(listed).map((line) => [line.slice(0, 40), line.split(" ").slice(1)]));
}

async function fits(walk: Walk, exclusions: string[]) {
  const bytes = await revList(walk, ["--objects", "--disk-usage", `^${walk.commit}^{tree}`, ...exclusions]);
  return bytes !== null && Number(bytes) <= historyLimits.bytes;
}

/** Null if an object is missing, as many are from a partial clone. */
async function revList({ store, head, shallow }: Walk, args: string[]) {
  try {
    return await withShallow(store, shallow, (options) => git(["rev-list", ...args, head, "--"], options));
  } catch (error) {
    if (error instanceof GitError) return null;
    throw error;
  }
}
