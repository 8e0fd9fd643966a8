import { createHash } from "node:crypto";
import type { Stats } from "node:fs";
import type { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import {
  type Change,
  changesetLimits,
  type FileVersion,
  sameVersion,
  writeChangeset,
} from "../../../protocol/changeset.ts";
import { GiB } from "../../../protocol/limits.ts";
import { bytesOf, holdsFile } from "./disk.ts";
import type { Ledger, PathChange } from "./ledger.ts";
import { readVersion } from "./read-version.ts";
import type { Volume } from "./volume.ts";

/** Writes the changes since the ledger's last checkpoint as a changeset, or nothing if there are none. */
export async function capture(volume: Volume, ledger: Ledger, thorough: boolean, output: Writable) {
  const changes = await findChanges(volume, ledger, thorough);
  if (changes.length === 0) return;
  const entries = changes.map(({ path, before, after, ignored }): Change => {
    const bytes = after ? volume.store.readCopy(path, after.id) : { size: 0, content: [] };
    return { path: bytesOf(path), before, after, ignored, ...bytes };
  });
  const hash = createHash("sha256");
  async function* hashed() {
    for await (const chunk of writeChangeset(entries)) {
      hash.update(chunk);
      yield chunk;
    }
  }
  await pipeline(hashed, output, { end: false });
  ledger.append({ sha256: hash.digest("hex"), changes });
}

async function findChanges(volume: Volume, ledger: Ledger, thorough: boolean): Promise<PathChange[]> {
  const cache = volume.statCache();
  const scanner = volume.scannerFor(ledger);
  const setup = volume.setupRecord();
  if (thorough) cache.forgetProvisional();
  const suspects = new Map<string, Stats | null>();
  await scanner.refresh(
    (path, stats) => {
      if (stats && cache.matches(path, stats, setup.expected(ledger, path))) suspects.delete(path);
      else suspects.set(path, stats);
    },
    { everything: thorough },
  );

  const changes: PathChange[] = [];
  let room: number = changesetLimits.contentBytes;
  for (const [path, stats] of suspects) {
    const before = ledger.versionOf(path);
    const expected = setup.expected(ledger, path);
    if (!stats) {
      if (!before || !expected) continue;
      changes.push({ path, before, after: null, ignored: holdsFile(volume.root, path) || undefined });
      continue;
    }
    const after = await freeze(volume, path, stats, expected, room);
    if (!after) continue;
    cache.learnProvisional(path, stats, after.id, scanner.clock);
    if (sameVersion(before, after) || sameVersion(expected, after)) continue;
    room -= stats.size;
    changes.push({ path, before, after });
  }
  return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** Copies a changed file into the store, where no background process can alter it while it is sent. */
async function freeze({ root, store }: Volume, path: string, stats: Stats, before: FileVersion | null, room: number) {
  const file = `${root}/${path}`;
  let version = before && stats.size <= changesetLimits.contentBytes ? await readVersion(file, stats) : null;
  if (version && sameVersion(before, version)) return version;
  if (stats.size > room) {
    throw new Error(
      `One step changed more than ${changesetLimits.contentBytes / GiB} GiB of files, ${bytesOf(path)} among them. List generated files in .gitignore.`,
    );
  }
  await store.addCopy(path, async (append) => {
    version = await readVersion(file, stats, append);
    return version?.id ?? null;
  });
  return version;
}
