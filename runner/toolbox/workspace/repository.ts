import { constants, copyFileSync, mkdirSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { isTreePath } from "../../../protocol/changeset.ts";
import { parentOf, toTreePath } from "../../../protocol/tree-paths.ts";
import type { GitAuthor, Snapshot } from "../../../protocol/workspace.ts";
import { bytesOf, ensureFolder, foldersOf, keepOnly, onDisk, removeTree, statOf } from "./disk.ts";
import { type GitContext, type GitRun, git, shallowList } from "./git.ts";
import type { Volume } from "./volume.ts";

const CONFIG = `[core]
\trepositoryformatversion = 0
\tfilemode = true
\tbare = false
\tlogallrefupdates = true
[gc]
\tauto = 0
[include]
\tpath = author
`;
/** The kept index, before any file in it was marked as skipped. */
const EARLIER = "earlier";
const NOBODY = { name: "Drydock", email: "agent@drydock.invalid" };

/** Gives the model a .git of its own, which borrows the history from the store. Captures never read it. */
export async function createRepository(
  context: GitContext,
  volume: Volume,
  { head, branch, shallow }: Pick<Snapshot, "head" | "branch" | "shallow">,
) {
  const gitDir = `${volume.root}/.git`;
  removeTree(gitDir);
  const write = (name: string, text: string) => {
    mkdirSync(onDisk(parentOf(`${gitDir}/${name}`)), { recursive: true });
    writeFileSync(onDisk(`${gitDir}/${name}`), text, "latin1");
  };
  const name = branch && isTreePath(branch) ? branch : head ? null : "main";
  write("HEAD", name ? `ref: refs/heads/${name}\n` : `${head}\n`);
  write("config", CONFIG);
  write("objects/info/alternates", `${toTreePath(volume.store.objects)}\n`);
  for (const folder of ["refs", "hooks", "info"]) ensureFolder(`${gitDir}/${folder}`);
  writeShallow(gitDir, shallow);
  if (!head) return;
  if (name) write(`refs/heads/${name}`, `${head}\n`);
  await writeIndex(context, volume, head);
}

export function writeShallow(gitDir: string, commits: readonly string[]) {
  removeTree(`${gitDir}/shallow`);
  if (commits.length > 0) writeFileSync(onDisk(`${gitDir}/shallow`), shallowList(commits));
}

/** In a file of its own, since the next prompt may be somebody else's. */
export function writeAuthor(gitDir: string, { name, email }: GitAuthor = NOBODY) {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&")}"`;
  removeTree(`${gitDir}/author`);
  writeFileSync(onDisk(`${gitDir}/author`), `[user]\n\tname = ${quoted(name)}\n\temail = ${quoted(email)}\n`);
}

/** A pristine index is kept for the latest `head`, so that most sessions start without running git. */
async function writeIndex(context: GitContext, { root, store }: Volume, head: string) {
  const kept = toTreePath(`${store.folder}/index`);
  const index = `${root}/.git/index`;
  const run = { env: { GIT_DIR: `${bytesOf(root)}/.git`, GIT_WORK_TREE: `${bytesOf(root)}` } };
  const keep = (name: string) => {
    copyIndex(index, `${kept}/new`);
    renameSync(onDisk(`${kept}/new`), onDisk(`${kept}/${name}`));
  };
  if (statOf(`${kept}/${head}`)?.size) {
    copyIndex(`${kept}/${head}`, index);
  } else {
    await readTree(context, run, head, `${kept}/${EARLIER}`, index);
    const [inLfs] = await Promise.all([
      git(context, ["ls-files", "-z", ":(attr:filter=lfs)"], run),
      git(context, ["update-index", "-q", "--ignore-submodules", "--refresh"], run),
    ]);
    keepOnly(kept, []);
    keep(EARLIER);
    // With no git-lfs, git would call their content a change, and a stash or a reset would put pointers in its place.
    const input = [Buffer.from(inLfs, "latin1")];
    if (inLfs) await git(context, ["update-index", "--skip-worktree", "-z", "--stdin"], { ...run, input });
    keep(head);
  }
  if (!statOf(`${root}/.gitmodules`)) return;
  // A submodule that the user never fetched is an empty folder; without one, git would call it deleted.
  const staged = await git(context, ["ls-files", "--stage", "-z"], run);
  for (const [, path = ""] of staged.matchAll(/(?:^|\0)160000 \w+ \d\t([^\0]+)/g)) {
    if (isTreePath(path)) makeMissingFolders(root, path);
  }
}

/** From an earlier index git takes over what it knew of the files that are still the same, and does not read them again. */
async function readTree(context: GitContext, run: GitRun, head: string, earlier: string, index: string) {
  if (statOf(earlier)?.isFile()) copyIndex(earlier, index);
  await git(context, ["read-tree", "--reset", head], run).catch(() => {
    // A command may have damaged it.
    removeTree(index);
    return git(context, ["read-tree", head], run);
  });
}

/** Git rereads files that are no older than the index, so the copy must not look newer. */
function copyIndex(from: string, to: string) {
  copyFileSync(onDisk(from), onDisk(to), constants.COPYFILE_EXCL);
  const seconds = Math.floor((statOf(from)?.mtimeMs ?? 0) / 1000);
  utimesSync(onDisk(to), seconds, seconds);
}

function makeMissingFolders(root: string, path: string) {
  for (const folder of [...foldersOf([`${path}/`])].sort()) {
    const stats = statOf(`${root}/${folder}`);
    if (!stats) mkdirSync(onDisk(`${root}/${folder}`));
    else if (!stats.isDirectory()) return;
  }
}
