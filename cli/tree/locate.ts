import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir, hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import { KiB } from "../../protocol/limits.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import { toText } from "../../protocol/tree-paths.ts";
import type { Grounding, WorkspaceSource } from "../../protocol/workspace.ts";
import { git } from "../../runner/sources/git.ts";
import { describeGit, recentCommits } from "../../runner/sources/grounding.ts";
import { isIgnored } from "./ignored.ts";
import { readInstructions } from "./instructions.ts";
import { pathWithin } from "./paths.ts";
import { currentBranch, type Repository, repositoryAround, userGit } from "./repository.ts";

/** The first model request waits for the status, which the model can also ask for. */
const STATUS_DEADLINE_MS = 25;

export interface Tree {
  /** A real path. */
  root: string;
  source: Extract<WorkspaceSource, { kind: "tree" }>;
  grounding: Grounding;
}

/** Finds the tree that `cwd` is in, and what the system prompt says about it. */
export async function locateTree(cwd: string, statusDeadlineMs = STATUS_DEADLINE_MS): Promise<Tree> {
  if (!existsSync(cwd) || !statSync(cwd).isDirectory()) {
    throw new DrydockError("invalid", `${cwd} is not a directory. Name a project's folder with --cwd.`);
  }
  const folder = realpathSync.native(cwd);
  if (isTooBroad(folder)) {
    throw new DrydockError(
      "invalid",
      `${folder} is your home directory or the root of a file system, and all of it would be copied into the sandbox. Change to a project's folder, or name one with --cwd.`,
    );
  }
  const repository = repositoryAround(folder);
  // A home directory kept in git does not make each folder in it part of one project.
  if (repository && !isTooBroad(repository.top)) {
    const below = pathWithin(repository.top, folder) ?? "";
    const [state, ignored, instructions] = await Promise.all([
      gitState(repository, statusDeadlineMs),
      below && isIgnored(repository.top, below),
      readInstructions(repository.top, toText(below)),
    ]);
    if (!ignored) return treeAt(repository.top, toText(below), { git: state, instructions });
  }
  return treeAt(folder, "", { git: null, instructions: await readInstructions(folder, "") });
}

/** A folder that was named must be a project. The current one need not: it may be the home directory. */
export const treeIfAny = (cwd?: string) => (cwd ? locateTree(cwd) : locateTree(".").catch(() => undefined));

const isTooBroad = (folder: string) =>
  dirname(folder) === folder || (existsSync(homedir()) && folder === realpathSync.native(homedir()));

function treeAt(root: string, subdirectory: string, grounding: Grounding): Tree {
  const key = sha256Of(`${hostname()}\0${root}`);
  return { root, source: { kind: "tree", key, name: basename(root), subdirectory }, grounding };
}

async function gitState(repository: Repository, deadlineMs: number) {
  const options = userGit(repository.top);
  const late = new AbortController();
  const indexBytes = statSync(join(repository.gitDir, "index"), { throwIfNoEntry: false })?.size ?? 0;
  // Git gets through some 30 KiB of index a millisecond, so a status that is sure to be late is not begun.
  const status =
    indexBytes > deadlineMs * 30 * KiB
      ? null
      : git(["status", "--porcelain", "--no-renames", "--untracked-files=normal"], {
          ...options,
          config: { "core.quotePath": "false" },
          maxBytes: 64 * KiB,
          signal: late.signal,
        }).catch(() => null);
  const commits = recentCommits("HEAD", options);
  const deadline = new Promise<null>((resolve) => setTimeout(resolve, deadlineMs, null).unref());
  const inTime = Promise.race([status, deadline]).finally(() => late.abort());
  const [branch, log, changes] = await Promise.all([currentBranch(repository), commits, inTime]);
  return describeGit({ branch, status: changes, commits: log });
}
