import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { open, opendir, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, DrydockError, FULL_DISK_ADVICE, messageOf } from "../../protocol/errors.ts";
import { syncFolder } from "../../protocol/files.ts";
import type { Blobs } from "./blobs.ts";

/** Younger partial files may belong to another replica that shares the folder. */
const ABANDONED_MS = 3_600_000;

export function openFolder(root: string): Blobs {
  const partial = join(root, "partial");
  mkdirSync(partial, { recursive: true, mode: 0o700 });
  for (const path of readdirSync(partial).map((name) => join(partial, name))) {
    const written = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (written < Date.now() - ABANDONED_MS) rmSync(path, { force: true });
  }

  function refuse(cause: unknown): never {
    if (cause instanceof DrydockError) throw cause;
    if (codeOf(cause) === "ENOSPC") {
      throw new DrydockError("disk_full", `The disk that holds the artifacts is full. ${FULL_DISK_ADVICE}`, { cause });
    }
    const message = `The artifact folder cannot be used (${messageOf(cause)}). Check its disk and permissions.`;
    throw new DrydockError("unavailable", message, { cause });
  }

  async function* list(folder: string, keyStart: string) {
    for await (const { name: key } of await opendir(folder).catch(refuse)) {
      // It may have been removed since it was listed.
      const file = key.startsWith(keyStart) && (await stat(join(folder, key)).catch(() => undefined));
      if (file) yield { key, writtenAt: file.mtimeMs };
    }
  }

  return {
    async put(key, chunks) {
      try {
        await writeFile(join(partial, key), chunks, { mode: 0o600, flush: true });
        await rename(join(partial, key), join(root, key));
        await syncFolder(root);
      } catch (error) {
        await rm(join(partial, key), { force: true });
        refuse(error);
      }
    },
    get: (key) =>
      open(join(root, key)).then(
        (file) => file.createReadStream(),
        (error: NodeJS.ErrnoException) => (error.code === "ENOENT" ? undefined : refuse(error)),
      ),
    remove: (key) => rm(join(root, key), { force: true }).catch(refuse),
    list: (keyStart) => list(root, keyStart),
    async dropUnfinished(keyStart, before) {
      let count = 0;
      for await (const { key, writtenAt } of list(partial, keyStart)) {
        if (writtenAt >= before) continue;
        await rm(join(partial, key), { force: true }).catch(refuse);
        count++;
      }
      return count;
    },
    close() {},
  };
}
