import {
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  renameSync,
  rmdirSync,
  type Stats,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { codeOf } from "../../../protocol/errors.ts";
import { MiB } from "../../../protocol/limits.ts";
import { parentOf } from "../../../protocol/tree-paths.ts";
import { pulse } from "../pulse.ts";

export const bytesOf = (path: string) => Buffer.from(path, "latin1");

/** Every use of the disk passes through here, so a walk of any length shows that the toolbox is alive. */
export function onDisk(path: string) {
  pulse();
  return /[\x80-\xff]/.test(path) ? bytesOf(path) : path;
}

export const statOf = (path: string) => lstatSync(onDisk(path), { throwIfNoEntry: false });
export const namesIn = (folder: string) => readdirSync(onDisk(folder), "latin1");

/** Every folder that leads to one of `paths`. */
export function foldersOf(paths: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let folder = parentOf(path); folder && !folders.has(folder); folder = parentOf(folder)) folders.add(folder);
  }
  return folders;
}

export const hasCode = (error: unknown, ...codes: string[]) => codes.includes(codeOf(error) ?? "");
export const isGone = (error: unknown) => hasCode(error, "ENOENT", "ENOTDIR", "ELOOP");
export const isClosedToUs = (error: unknown) => hasCode(error, "EACCES", "EPERM", "ENAMETOOLONG");

/** Whether a file or a symlink is there, and not behind a symlink. */
export function holdsFile(root: string, path: string): boolean {
  const file = `${root}/${path}`;
  try {
    const stats = statOf(file);
    if (!stats?.isFile() && !stats?.isSymbolicLink()) return false;
    return realpathSync.native(onDisk(parentOf(file)), "latin1") === parentOf(file);
  } catch (error) {
    if (isGone(error) || isClosedToUs(error)) return false;
    throw error;
  }
}

/** Null unless it is a plain file that we may read. A symlink is not followed, and a FIFO does not block. */
export function openPlainFile(path: string): { fd: number; stats: Stats } | null {
  let fd: number;
  try {
    fd = openSync(onDisk(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch (error) {
    if (isGone(error) || isClosedToUs(error) || hasCode(error, "ENXIO")) return null;
    throw error;
  }
  const stats = fstatSync(fd);
  if (stats.isFile()) return { fd, stats };
  closeSync(fd);
  return null;
}

/** One character per byte; null for anything but a readable plain file of at most `limit` bytes. */
export function readPlainFile(path: string, limit = 256 * MiB): string | null {
  const file = openPlainFile(path);
  if (!file) return null;
  try {
    return file.stats.size > limit ? null : readFileSync(file.fd, "latin1");
  } finally {
    closeSync(file.fd);
  }
}

export const CHUNK_BYTES = 1 * MiB;

/** Stops early if the file has shrunk, and at `size` if it has grown. */
export function* chunksOf(fd: number, size: number): Generator<Buffer> {
  for (let at = 0; at < size; ) {
    const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - at));
    const length = readSync(fd, buffer, 0, buffer.length, at);
    if (length === 0) return;
    at += length;
    yield buffer.subarray(0, length);
  }
}

/** Null if it is missing or was cut short. */
export function readJson<Value>(path: string): Value | null {
  return parseJson(readPlainFile(path) ?? "");
}

export function parseJson<Value>(text: string): Value | null {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

export function writeJson(path: string, value: unknown) {
  writeFileSync(onDisk(`${path}.new`), JSON.stringify(value), "latin1");
  renameSync(onDisk(`${path}.new`), onDisk(path));
}

/** Leaves a real folder that we may write in, whatever was there. */
export function ensureFolder(path: string) {
  const stats = statOf(path);
  if (stats?.isDirectory()) {
    if ((stats.mode & 0o700) !== 0o700) chmodSync(onDisk(path), stats.mode | 0o700);
    return;
  }
  if (stats) unlinkSync(onDisk(path));
  mkdirSync(onDisk(path));
}

/** Unlike `rm`, it also takes folders without write permission, such as Go's module cache. */
export function removeTree(path: string) {
  const stats = statOf(path);
  if (!stats) return;
  if (!stats.isDirectory()) return unlinkSync(onDisk(path));
  keepOnly(path, []);
  rmdirSync(onDisk(path));
}

/** Removes all that is under `root` but `paths`, which are relative to it. */
export function keepOnly(root: string, paths: Iterable<string>) {
  const kept = new Set(paths);
  const folders = foldersOf(kept);
  const sweep = (prefix: string) => {
    ensureFolder(`${root}/${prefix}`.slice(0, -1));
    for (const name of namesIn(`${root}/${prefix}`)) {
      const path = prefix + name;
      if (folders.has(path)) sweep(`${path}/`);
      else if (!kept.has(path)) removeTree(`${root}/${path}`);
    }
  };
  sweep("");
}
