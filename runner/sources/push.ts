import type { Artifact } from "../../protocol/artifacts.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { checkBranch } from "../../protocol/git-url.ts";
import type { GitAuthor } from "../../protocol/workspace.ts";
import { changedTree } from "./changes.ts";
import { fetchCommit, hasCommit, listRefs } from "./fetch.ts";
import { git } from "./git.ts";
import { moveContent } from "./lfs/content.ts";
import { inMirror, type MirrorOptions } from "./mirror.ts";
import { explaining } from "./remote.ts";

export interface Push {
  url: string;
  branch: string;
  /** The commit that the session began from. */
  head: string;
  checkpoints: readonly Artifact[];
  author: GitAuthor;
  /** In milliseconds since 1970. It comes from the log, so a runner that takes over makes the very same commit. */
  at: number;
  message: string;
}

/** Publishes a session's changes as one commit on a new branch, and gives its id; null if there are no changes. */
export async function pushChanges(options: MirrorOptions, push: Push): Promise<string | null> {
  const { url, branch, head, checkpoints, author, at, message } = push;
  checkBranch(branch);
  if (checkpoints.length === 0) return null;
  return inMirror(options, { url, write: true }, async (turn, remote) => {
    const { mirror } = turn;
    const failure = `Cannot push to ${branch} of ${url}`;
    const explain = explaining(remote, failure, "The changes are in the session's patch.");
    if (!(await hasCommit(mirror, head))) await fetchCommit(mirror, remote, head).catch(explain);
    const { tree, pointers } = await changedTree(turn, head, checkpoints);
    if (tree === (await git(["rev-parse", `${head}^{tree}`], mirror.git))) return null;
    const who = `${author.name} <${author.email}> ${Math.floor(at / 1000)} +0000`;
    const text = `tree ${tree}\nparent ${head}\nauthor ${who}\ncommitter ${who}\n\n${message}\n`;
    const commit = mirror.writeObject("commit", Buffer.from(text));

    const ref = `refs/heads/${branch}`;
    const { ids, defaultBranch } = await listRefs(remote, "HEAD", ref).catch(explain);
    if (ids.get(ref) === commit) return commit;
    // A host does not name a default branch that has no commit yet.
    const isDefault = defaultBranch ? branch === defaultBranch : ["main", "master"].includes(branch);
    if (isDefault || ids.has(ref)) {
      const why = isDefault ? "it is the default branch" : "it exists already";
      throw new DrydockError("conflict", `${failure}: ${why}. Name a new branch.`);
    }
    await moveContent(turn, remote, head, "upload", pointers);
    // The empty lease means "only if there is no such branch", which the host checks as it makes it.
    const flags = ["--quiet", "--no-follow-tags", "--recurse-submodules=no", `--force-with-lease=${ref}:`];
    await git(["push", ...flags, "--", remote.url, `${commit}:${ref}`], remote.git).catch(explain);
    return commit;
  });
}
