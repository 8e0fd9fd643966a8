import { chmodSync, linkSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, DrydockError, messageOf } from "../../../protocol/errors.ts";
import { unlessMissing } from "./confinement.ts";
import { statOf } from "./inspect.ts";

export interface FileState {
  bytes: Buffer;
  /** Absent for a new file, which gets the default. */
  mode?: number;
}

const advice: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space",
  EDQUOT: "the disk is full. Free some space",
  EACCES: "permission was denied. Check the folder's mode",
  EEXIST: "a file stands where a folder is needed. Choose another path",
  ENOTDIR: "a file stands where a folder is needed. Choose another path",
};

/** An unused name in the nearest folder that exists, so that a rename to `path` stays on one file system. */
function spareName(path: string): string {
  let folder = dirname(path);
  while (!statOf(folder)?.isDirectory()) folder = dirname(folder);
  return join(folder, `.drydock-${Math.random().toString(36).slice(2)}`);
}

/**
 * Removes and writes files by real path, all or none. New content reaches the disk before anything is replaced, and
 * what is replaced stays on it until the end. It is synchronous, so no other operation sees half of it.
 */
export function commit(writes: Map<string, FileState>, removals: string[] = []): void {
  const spares: string[] = [];
  const undo: (() => void)[] = [];
  const spareFor = (path: string) => {
    const spare = spareName(path);
    spares.push(spare);
    return spare;
  };
  const keep = (path: string, how: typeof renameSync) => {
    const backup = spareFor(path);
    how(path, backup);
    undo.push(() => renameSync(backup, path));
  };
  let current = "";
  try {
    const staged = [...writes].map(([path, { bytes, mode }]) => {
      current = path;
      const spare = spareFor(path);
      writeFileSync(spare, bytes, { flag: "wx" });
      if (mode !== undefined) chmodSync(spare, mode & 0o7777);
      return { path, spare };
    });
    for (current of removals) keep(current, renameSync);
    for (const { path, spare } of staged) {
      current = path;
      const made = mkdirSync(dirname(path), { recursive: true });
      if (made) undo.push(() => rmSync(made, { recursive: true }));
      if (!statOf(path)) undo.push(() => rmSync(path, { force: true }));
      else if (staged.length > 1) keep(path, linkSync);
      renameSync(spare, path);
    }
  } catch (error) {
    for (const step of undo.reverse()) step();
    const cause = advice[codeOf(error) ?? ""] ?? messageOf(error);
    throw new DrydockError("conflict", `Could not change ${current}: ${cause}.`, { cause: error });
  } finally {
    for (const spare of spares) unlessMissing(() => rmSync(spare, { recursive: true }));
  }
}
