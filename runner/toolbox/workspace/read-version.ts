import { closeSync, readlinkSync, type Stats } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { blobHash, blobId, type FileVersion } from "../../../protocol/changeset.ts";
import { CHUNK_BYTES, chunksOf, hasCode, isClosedToUs, isGone, onDisk, openPlainFile } from "./disk.ts";
import { modeOf } from "./stat-cache.ts";

type Sink = (chunk: Uint8Array) => void;

/**
 * Hashes a file in one pass, so the id is always that of the bytes given to `sink`. Null if it is unreadable, or if it
 * shrank or became something else since `seen`: the watcher then reports it again. `file` has no symlink above it.
 */
export async function readVersion(file: string, seen: Stats, sink?: Sink): Promise<FileVersion | null> {
  if (seen.isSymbolicLink()) return readLink(file, sink);
  const opened = openPlainFile(file);
  if (!opened) return null;
  const { fd, stats } = opened;
  try {
    // A folder above it may have been swapped for a symlink since it was listed.
    if (![file, `${file} (deleted)`].includes(readlinkSync(`/proc/self/fd/${fd}`, "latin1"))) return null;
    const hash = blobHash(stats.size);
    let length = 0;
    for (const chunk of chunksOf(fd, stats.size)) {
      hash.update(chunk);
      sink?.(chunk);
      length += chunk.length;
      if (chunk.length === CHUNK_BYTES) await nextTurn();
    }
    return length === stats.size ? { mode: modeOf(stats), id: hash.digest("hex") } : null;
  } finally {
    closeSync(fd);
  }
}

function readLink(file: string, sink?: Sink): FileVersion | null {
  let target: Buffer;
  try {
    target = readlinkSync(onDisk(file), "buffer");
  } catch (error) {
    if (isGone(error) || isClosedToUs(error) || hasCode(error, "EINVAL")) return null;
    throw error;
  }
  sink?.(target);
  return { mode: "120000", id: blobId(target) };
}
