import { renameSync } from "node:fs";
import { open } from "node:fs/promises";
import { codeOf } from "./errors.ts";

const HELD_OPEN = new Set(["EPERM", "EACCES", "EBUSY"]);
const WAITS_MS = [5, 20, 75, 200, 700];

/** Renames over a file. Windows refuses while a reader or a virus scanner has it open, and gives no notice of the end. */
export function replaceFile(draft: string | Buffer, file: string | Buffer): void {
  for (const wait of process.platform === "win32" ? WAITS_MS : []) {
    try {
      renameSync(draft, file);
      return;
    } catch (error) {
      if (!HELD_OPEN.has(codeOf(error) ?? "")) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, wait);
    }
  }
  renameSync(draft, file);
}

/** Makes a folder's new names durable. Windows cannot sync a folder. */
export async function syncFolder(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}
