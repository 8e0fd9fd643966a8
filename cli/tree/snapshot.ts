import { createHash, randomUUID } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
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
  /** Holds git's `index`, and `sizes`: the path and size of each file in it. */
  folder: string;
  tree: string;
  /** A digest of the listed paths. */
  listing: string;
  /** Listed paths that were not files. */
  absent: string[];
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
  const listing = createHash("sha1").update(paths.join("\0")).digest("hex");
  const sizeOf = fileSizes(shadow.root);
  const unchanged =
    touched?.size === 0 && last?.listing === listing && last.absent.every((path) => sizeOf(path) === null);
  const tree = unchanged ? last.tree : await writeTree({ shadow, paths, listing, sizeOf, last, touched });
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
  listing: string;
  sizeOf: (path: string) => number | null;
  last: Cached | null;
  /** Null to start from nothing. */
  touched: Set<string> | null;
}

async function writeTree({ shadow, paths, listing, sizeOf, last, touched }: Update): Promise<string> {
  const folder = join("indexes", randomUUID());
  mkdirSync(join(shadow.path, folder), { recursive: true });
  try {
    const known = last && touched ? inherit(shadow, last.folder, folder) : new Map<string, number>();
    const total = new TreeSize(SHRINK_TREE);
    const sizes = new Map<string, number>();
    const stale: string[] = [];
    const absent: string[] = [];
    for (const path of new Set(paths)) {
      const kept = touched?.has(path) ? undefined : known.get(path);
      const size = kept ?? sizeOf(path);
      if (size === null) absent.push(path);
      else {
        total.add(path, size);
        sizes.set(path, size);
        if (kept === undefined) stale.push(path);
      }
    }
    total.checkBytes();

    const options = usingIndex(shadow, folder);
    const update = (flags: string[], records: string[]) =>
      records.length > 0 && git(["update-index", ...flags, "-z", "--stdin"], { ...options, input: asRecords(records) });
    const gone = [...known.keys()].filter((path) => !sizes.has(path));
    await update(["--force-remove"], gone);
    await update(["--add", "--remove", "--replace"], stale);
    const tree = await git(["write-tree"], options);
    writeFileSync(join(shadow.path, folder, "sizes"), JSON.stringify([...sizes]));
    shadow.write("cached", JSON.stringify({ folder, tree, listing, absent } satisfies Cached));
    if (last) shadow.remove(last.folder);
    return tree;
  } catch (error) {
    shadow.remove(folder);
    throw error;
  }
}

function inherit(shadow: Shadow, from: string, to: string): Map<string, number> {
  const { atime, mtimeMs } = statSync(indexIn(shadow, from));
  copyFileSync(indexIn(shadow, from), indexIn(shadow, to));
  // Git rereads files that are as new as the index, so the copy must be no newer.
  utimesSync(indexIn(shadow, to), atime, Math.floor(mtimeMs / 1000));
  return new Map(JSON.parse(readFileSync(join(shadow.path, from, "sizes"), "utf8")));
}
