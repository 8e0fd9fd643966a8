import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type GitOptions, git, linesOf, userEnvironment } from "../../runner/sources/git.ts";

export interface Repository {
  top: string;
  gitDir: string;
  /** Where objects, refs, hooks and config are: not `gitDir` in a linked worktree. */
  commonDir: string;
}

export const userGit = (cwd: string): GitOptions => ({ cwd, env: userEnvironment() });

const readLine = (file: string) => readFileSync(file, "utf8").trimEnd();

export function repositoryAt(top: string): Repository | null {
  const dotGit = join(top, ".git");
  if (!existsSync(dotGit)) return null;
  const gitDir = statSync(dotGit).isFile() ? resolve(top, readLine(dotGit).replace(/^gitdir: /, "")) : dotGit;
  if (!existsSync(join(gitDir, "HEAD"))) return null;
  const pointer = join(gitDir, "commondir");
  return { top, gitDir, commonDir: existsSync(pointer) ? resolve(gitDir, readLine(pointer)) : gitDir };
}

export function repositoryAround(folder: string): Repository | null {
  return repositoryAt(folder) ?? (dirname(folder) === folder ? null : repositoryAround(dirname(folder)));
}

/** Null when HEAD is detached. */
export async function currentBranch({ top, gitDir }: Repository): Promise<string | null> {
  const named = /^ref: refs\/heads\/(.{1,500})$/.exec(readLine(join(gitDir, "HEAD")))?.[1] ?? null;
  // A repository that keeps its refs in a reftable has only this stand-in in the file.
  return named === ".invalid" ? (await git(["branch", "--show-current"], userGit(top))) || null : named;
}

/** Null before the first commit, and in a SHA-256 repository, whose history a snapshot cannot hold. */
export async function currentCommit({ top }: Repository): Promise<string | null> {
  const [id] = linesOf(
    await git(["rev-parse", "-q", "--verify", "HEAD"], { ...userGit(top), answers: (code) => code === 1 }),
  );
  return id?.length === 40 ? id : null;
}
