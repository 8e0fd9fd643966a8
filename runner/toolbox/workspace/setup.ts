import type { Stats } from "node:fs";
import { sameVersion } from "../../../protocol/changeset.ts";
import type { Ledger } from "./ledger.ts";
import { readVersion } from "./read-version.ts";
import type { Volume } from "./volume.ts";

/** Takes every difference between the disk and the ledger as set-up's work. No process of it may still be running. */
export async function recordSetup(volume: Volume, ledger: Ledger, done: string | null) {
  volume.stopScanning();
  const [scanner, cache, record] = [volume.scannerFor(ledger), volume.statCache(), volume.setupRecord()];
  const found = new Map<string, Stats | null>();
  await scanner.refresh((path, stats) => found.set(path, stats));
  record.changes.clear();
  for (const [path, stats] of found) {
    const base = ledger.versionOf(path);
    if (stats && cache.matches(path, stats, base)) continue;
    const made = stats && (await readVersion(`${volume.root}/${path}`, stats));
    if (stats && !made) continue;
    if (stats && made) cache.learnRestored(path, stats, made.id, scanner.clock);
    if (!sameVersion(base, made)) record.changes.set(path, { base, made });
  }
  cache.save();
  record.save(done);
}
