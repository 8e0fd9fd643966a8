import { randomBytes } from "node:crypto";
import fs, { type Stats } from "node:fs";
import { blobHash, blobId, type FileVersion } from "../../protocol/changeset.ts";
import { replaceFile } from "../../protocol/files.ts";
import { MiB } from "../../protocol/limits.ts";
import { parentOf } from "../../protocol/tree-paths.ts";
import { MERGE_BYTES } from "../../runner/sources/merge-text.ts";
import { childOf, foldersAbove, onDisk, statOf } from "./paths.ts";

/** Bytes, or the path of a file of ours that holds them. */
export type Content = Buffer | string;

/** What the user has at a path. */
export interface Local {
  /** What stands in the way of a file there. */
  obstacle?: "linked parent" | "clash";
  version: FileVersion | null;
  bytes?: Buffer;
  stat?: Stats;
}

export const isLink = (version: FileVersion | null) => version?.mode === "120000";

/** Equal but for the executable bit. */
export const sameContent = (a: FileVersion | null, b: FileVersion | null) => a?.id === b?.id && isLink(a) === isLink(b);

function look(root: string, path: string): Pick<Local, "obstacle" | "stat"> {
  for (const folder of foldersAbove(path).slice(1)) {
    const stat = statOf(onDisk(root, folder));
    if (!stat) return {};
    if (!stat.isDirectory()) return { obstacle: stat.isSymbolicLink() ? "linked parent" : "clash" };
  }
  return { stat: statOf(onDisk(root, path)) };
}

/** Follows no symlink. An empty folder counts as nothing. */
export function readLocal(root: string, path: string): Local {
  const { obstacle, stat } = look(root, path);
  const file = onDisk(root, path);
  if (!stat) return { obstacle, version: null };
  if (stat.isSymbolicLink()) return { stat, version: { mode: "120000", id: blobId(fs.readlinkSync(file, "buffer")) } };
  if (!stat.isFile()) {
    const isEmptyFolder = stat.isDirectory() && fs.readdirSync(file).length === 0;
    return { stat, obstacle: isEmptyFolder ? undefined : "clash", version: null };
  }
  const bytes = stat.size <= MERGE_BYTES ? fs.readFileSync(file) : undefined;
  const id = bytes ? blobId(bytes) : hashInChunks(file, stat.size);
  return { stat, bytes, version: { mode: stat.mode & 0o100 ? "100755" : "100644", id } };
}

function hashInChunks(file: Buffer, size: number) {
  const hash = blobHash(size);
  const chunk = Buffer.allocUnsafe(MiB);
  const descriptor = fs.openSync(file, "r");
  try {
    for (let read = fs.readSync(descriptor, chunk); read > 0; read = fs.readSync(descriptor, chunk)) {
      hash.update(chunk.subarray(0, read));
    }
  } finally {
    fs.closeSync(descriptor);
  }
  return hash.digest("hex");
}

function isStill(root: string, path: string, { stat: was }: Local) {
  const { obstacle, stat } = look(root, path);
  return !obstacle && (["ino", "size", "mtimeMs", "ctimeMs"] as const).every((field) => stat?.[field] === was?.[field]);
}

/** Puts `content` in a new file of ours. */
export function save(file: string | Buffer, content: Content, mode: number) {
  if (typeof content !== "string") return fs.writeFileSync(file, content, { flag: "wx", mode });
  // A copy takes the mode of its source, so the umask is learned from an empty file first.
  fs.writeFileSync(file, "", { flag: "wx", mode });
  const allowed = fs.statSync(file).mode;
  fs.copyFileSync(content, file);
  fs.chmodSync(file, allowed);
}

/** The user's permission bits, with those for running changed only if they must be. */
function permissions({ mode }: Stats, executable: boolean) {
  if (executable === Boolean(mode & 0o100)) return mode & 0o777;
  return executable ? (mode & 0o777) | 0o100 | ((mode & 0o044) >> 2) : mode & 0o666;
}

/** Replaces what was read as `local`, atomically. False, with nothing done, if it has changed since. */
export function replaceLocal(root: string, path: string, local: Local, mode: FileVersion["mode"], content: Content) {
  if (!isStill(root, path, local)) return false;
  const file = onDisk(root, path);
  const draft = onDisk(root, childOf(parentOf(path), `.drydock-${randomBytes(6).toString("hex")}`));
  const { stat } = local;
  if (!stat) fs.mkdirSync(onDisk(root, parentOf(path)), { recursive: true });
  try {
    if (mode === "120000") fs.symlinkSync(typeof content === "string" ? fs.readFileSync(content) : content, draft);
    else if (stat?.isFile()) {
      save(draft, content, 0o600);
      fs.chmodSync(draft, permissions(stat, mode === "100755"));
    } else save(draft, content, mode === "100755" ? 0o777 : 0o666);
    if (!isStill(root, path, local)) return false;
    if (stat?.isDirectory()) fs.rmdirSync(file);
    replaceFile(draft, file);
    return true;
  } finally {
    if (statOf(draft)) fs.unlinkSync(draft);
  }
}

export function changeMode(root: string, path: string, local: Local, mode: FileVersion["mode"]) {
  if (!local.stat || !isStill(root, path, local)) return false;
  fs.chmodSync(onDisk(root, path), permissions(local.stat, mode === "100755"));
  return true;
}

/** Also removes the folders that this empties, except `kept`, where the user's shell is. */
export function removeLocal(root: string, path: string, local: Local, kept: string) {
  if (!isStill(root, path, local)) return false;
  fs.unlinkSync(onDisk(root, path));
  try {
    for (let folder = parentOf(path); folder && folder !== kept; folder = parentOf(folder)) {
      fs.rmdirSync(onDisk(root, folder));
    }
  } catch {
    // The first folder that still holds something ends the climb.
  }
  return true;
}
