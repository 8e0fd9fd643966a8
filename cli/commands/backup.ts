import { randomUUID } from "node:crypto";
import { createReadStream, rmSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { buffer } from "node:stream/consumers";
import type { Chunks } from "../../control-plane/artifacts/blobs.ts";
import { MAGIC } from "../../control-plane/backup/archive.ts";
import { backUp } from "../../control-plane/backup/backup.ts";
import { replaceFile, syncFolder } from "../../protocol/files.ts";
import { keyringOf, keysToKeep } from "../backup/keys.ts";
import { describeContents } from "../backup/report.ts";
import { serverStorage } from "../daemons/storage.ts";
import { exitCodes, UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";
import { localPaths } from "../local/paths.ts";
import { print } from "../output/print.ts";

async function checkDestination(file: string): Promise<void> {
  if (!statSync(dirname(file), { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(`There is no folder ${dirname(file)}. Create it, or choose another place.`);
  }
  const existing = statSync(file, { throwIfNoEntry: false });
  if (!existing) return;
  const start = existing.isFile() && (await buffer(createReadStream(file, { end: MAGIC.length - 1 })));
  if (start && (start.length === 0 || start.equals(MAGIC))) return;
  throw new UsageError(`${file} exists and is not a backup. Name a new file, or an earlier backup to replace.`);
}

/** `file` is the earlier backup or the whole new one, whenever this stops. */
async function saveAtomically(file: string, archive: Chunks): Promise<void> {
  const partial = `${file}.${randomUUID().slice(0, 8)}.partial`;
  process.once("exit", () => rmSync(partial, { force: true }));
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(exitCodes.cancelled));
  await writeFile(partial, archive, { flag: "wx", mode: 0o600, flush: true });
  replaceFile(partial, file);
  await syncFolder(dirname(file));
}

export default async function backup(file: string, { server = false }: { server?: boolean }): Promise<void> {
  await checkDestination(file);
  const storage = server ? serverStorage() : { home: localPaths(agentHome()).folder };
  const keyring = keyringOf(storage, server);
  const contents = await backUp(storage, (archive) => saveAtomically(file, archive));
  print(`Saved ${describeContents(contents)} to ${file}.`);
  for (const line of keysToKeep(contents, keyring)) print(line);
}
