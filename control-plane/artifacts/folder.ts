import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { open, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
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
    const message = `The artifact folder cannot be used (${messageOf(cause)}). Check its disk and permissions.`;
    throw new DrydockError("unavailable", message, { cause });
  }

  return {
    async put(key, chunks) {
      try {
        await writeFile(join(partial, key), chunks, { mode: 0o600, flush: true });
        await rename(join(partial, key), join(root, key));
        const folder = await open(root);
        await folder.sync().finally(() => folder.close());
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
    close() {},
  };
}
