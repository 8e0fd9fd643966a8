import { createHash, randomUUID } from "node:crypto";
import {
  closeSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { sizeLimits } from "../../protocol/limits.ts";
import { parentOf } from "../../protocol/tree-paths.ts";
import { configuredAuthor } from "../../runner/sources/author.ts";
import { asRecords, type GitOptions, git, gitRecords } from "../../runner/sources/git.ts";
import { readShallow } from "../../runner/sources/history.ts";
import type { LocalSnapshot } from "../../runner/sources/send-snapshot.ts";
import { TreeSize } from "../../runner/sources/tree-size.ts";
import { listFiles, SHRINK_TREE } from "./listing.ts";
import { onDisk, statOf } from "./paths.ts";
import { currentBranch, currentCommit, userGit } from "./repository.ts";
import type { Shadow } from "./shadow.ts";

/** The last snapshot. Its folder is never changed, only replaced, so two commands at once need no lock. */
interface Cached {
  /** Holds git's `index`, and `paths`: those that were listed. */
  folder: string;
  tree: string;
  /** A digest of the listed paths. */
  listing: string;
  /** Listed paths that the index lacks, such as those that were not files. */
  absent: string[];
  /** No less than the size of the files: each version that was read since the last exact count is in it. */
  bytes: number;
}

export const hasCache = (shadow: Shadow) => existsSync(join(shadow.path, "cached"));

/** Commits the tree's files, byte for byte, to the shadow. With `useCache` it reads only those that changed. */
export async function takeSnapshot(
  shadow: Shadow,
  include: readonly string[],
  useCache: boolean,
): Promise<LocalSnapshot> {
  const { repository } = shadow;
  const last: Cached | null = JSON.parse(shadow.read("cached") ?? "null");
  const [paths, touched, head, branch, author] = await Promise.all([
    listFiles(shadow, include),
    last && useCache ? touchedSince(shadow, last) : null,
    repository && currentCommit(repository),
    repository && currentBranch(repository),
    configuredAuthor(userGit(shadow.root)),
  ]);
  shadow.borrowObjects(head ? repository : null);
  const listed = paths.join("\0");
  const listing = createHash("sha1").update(listed, "latin1").digest("hex");
  const sizeOf = fileSizes(shadow.root);
  const unchanged =
    touched?.size === 0 && last?.listing === listing && last.absent.every((path) => sizeOf(path) === null);
  const tree = unchanged ? last.tree : await writeTree({ shadow, paths, listed, listing, sizeOf, last, touched });
  const shallow = repository && head ? readShallow(repository.commonDir) : [];
  return { commit: shadow.commitSnapshot(tree, head), head, branch, author, shallow };
}

const indexIn = (shadow: Shadow, folder: string) => join(shadow.path, folder, "index");

const usingIndex = (shadow: Shadow, folder: string): GitOptions => ({
  cwd: shadow.root,
  env: { ...shadow.git.env, GIT_WORK_TREE: shadow.root, GIT_INDEX_FILE: indexIn(shadow, folder) },
});

/** Null if another command has removed the index, which git would take for an empty one. */
async function touchedSince(shadow: Shadow, { folder }: Cached): Promise<Set<string> | null> {
  const touched = new Set<string>();
  for await (const paths of gitRecords(["diff-files", "-z", "--name-only"], usingIndex(shadow, folder))) {
    for (const path of paths) touched.add(path);
  }
  return existsSync(indexIn(shadow, folder)) ? touched : null;
}

/** The size of a file or symlink; null for anything else, and beyond a symlink. */
function fileSizes(root: string) {
  const folders = new Map([["", true]]);
  const isFolder = (path: string): boolean => {
    const answer =
      folders.get(path) ?? (isFolder(parentOf(path)) && statOf(onDisk(root, path))?.isDirectory() === true);
    folders.set(path, answer);
    return answer;
  };
  return (path: string) => {
    const stat = isFolder(parentOf(path)) ? statOf(onDisk(root, path)) : undefined;
    return stat?.isFile() || stat?.isSymbolicLink() ? stat.size : null;
  };
}

interface Update {
  shadow: Shadow;
  paths: string[];
  /** The paths, joined by NULs. */
  listed: string;
  listing: string;
  sizeOf: (path: string) => number | null;
  last: Cached | null;
  /** Null to start from nothing. */
  touched: Set<string> | null;
}

async function writeTree({ shadow, paths, listed, listing, sizeOf, last, touched }: Update): Promise<string> {
  const folder = join("indexes", randomUUID());
  mkdirSync(join(shadow.path, folder), { recursive: true });
  try {
    const { added, gone } = compare(last && touched ? inherit(shadow, last.folder, folder) : "", listed);
    const unsure = new Set(last && touched ? [...added, ...touched, ...last.absent] : added);
    for (const path of gone) unsure.delete(path);
    const stale: string[] = [];
    let absent: string[] = [];
    let bytes = last && touched ? last.bytes : 0;
    for (const path of unsure) {
      const size = sizeOf(path);
      (size === null ? absent : stale).push(path);
      bytes += size ?? 0;
    }
    if (bytes > sizeLimits.treeBytes) bytes = exactSize(paths, sizeOf);

    const options = usingIndex(shadow, folder);
    const update = (flags: string[], records: string[]) =>
      records.length > 0 && git(["update-index", ...flags, "-z", "--stdin"], { ...options, input: asRecords(records) });
    await update(["--force-remove"], last && touched ? [...gone, ...absent] : []);
    await update(["--add", "--remove", "--replace"], stale);
    // A file that went away just now, as one does while an editor saves it, must be looked for again next time.
    if (countEntries(indexIn(shadow, folder)) !== paths.length - absent.length) absent = await leftOut(paths, options);
    const tree = await git(["write-tree"], options);
    writeFileSync(join(shadow.path, folder, "paths"), listed, "latin1");
    shadow.write("cached", JSON.stringify({ folder, tree, listing, absent, bytes } satisfies Cached));
    if (last) shadow.remove(last.folder);
    return tree;
  } catch (error) {
    shadow.remove(folder);
    throw error;
  }
}

/** An index says so in its header. Git writes none until it has an entry. */
function countEntries(index: string): number {
  if (!existsSync(index)) return 0;
  const header = Buffer.alloc(12);
  const descriptor = openSync(index, "r");
  try {
    readSync(descriptor, header);
  } finally {
    closeSync(descriptor);
  }
  return header.readUInt32BE(8);
}

async function leftOut(paths: string[], options: GitOptions): Promise<string[]> {
  const left = new Set(paths);
  for await (const indexed of gitRecords(["ls-files", "-z"], options)) for (const path of indexed) left.delete(path);
  return [...left];
}

/** Throws if it is too much. */
function exactSize(paths: string[], sizeOf: Update["sizeOf"]): number {
  const total = new TreeSize(SHRINK_TREE);
  for (const path of new Set(paths)) total.add(path, sizeOf(path) ?? 0);
  return total.checkBytes();
}

function compare(before: string, now: string): { added: string[]; gone: string[] } {
  if (before === now) return { added: [], gone: [] };
  const [was, is] = [new Set(before ? before.split("\0") : []), new Set(now ? now.split("\0") : [])];
  return { added: [...is].filter((path) => !was.has(path)), gone: [...was].filter((path) => !is.has(path)) };
}

/** Copies the index, and gives the paths that were listed for it. */
function inherit(shadow: Shadow, from: string, to: string): string {
  const { atime, mtimeMs } = statSync(indexIn(shadow, from));
  copyFileSync(indexIn(shadow, from), indexIn(shadow, to));
  // Git rereads files that are as new as the index, so the copy must be no newer.
  utimesSync(indexIn(shadow, to), atime, Math.floor(mtimeMs / 1000));
  return readFileSync(join(shadow.path, from, "paths"), "latin1");
}
