import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { tryLock } from "../../lock.ts";
import type { Ledger, LedgerEntry } from "../backend.ts";

/** One runner's place under a home folder. Its id labels all that the runner makes in the engine. */
export interface Slot extends Ledger {
  id: string;
  release(): void;
}

type Row = Omit<LedgerEntry, "seed" | "sealed"> & { seed: string | null; sealed: number };

function tryToHold(path: string): Slot | undefined {
  const lock = tryLock(path);
  if (!lock) return undefined;
  const { database } = lock;
  database.exec(`
    CREATE TABLE IF NOT EXISTS slot (id TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS volumes (use INTEGER PRIMARY KEY, volume TEXT NOT NULL UNIQUE, key TEXT NOT NULL,
      seed TEXT, sealed INTEGER NOT NULL, usedAt INTEGER NOT NULL);
    INSERT INTO slot SELECT '${randomUUID()}' WHERE NOT EXISTS (SELECT 1 FROM slot)`);
  const list = database.prepare("SELECT volume, key, seed, sealed, usedAt FROM volumes ORDER BY use DESC");
  const record = database.prepare(
    "INSERT OR REPLACE INTO volumes (volume, key, seed, sealed, usedAt) VALUES (?, ?, ?, ?, ?)",
  );
  const forget = database.prepare("DELETE FROM volumes WHERE volume = ?");
  const [{ id }] = database.prepare("SELECT id FROM slot").all() as [{ id: string }];
  return {
    id,
    list: () => (list.all() as Row[]).map((row) => ({ ...row, seed: row.seed ?? undefined, sealed: row.sealed === 1 })),
    record: (volume, key, { seed, sealed } = {}) =>
      void record.run(volume, key, seed ?? null, sealed ? 1 : 0, Date.now()),
    forget: (volume) => void forget.run(volume),
    release: lock.close,
  };
}

const slotFile = (home: string, number: number) => join(home, "sandboxes", `${number}.db`);

/** Takes every slot that exists and is free. */
export function holdFreeSlots(home: string): Slot[] {
  const folder = dirname(slotFile(home, 0));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const known = readdirSync(folder).filter((name) => name.endsWith(".db"));
  return known.flatMap((_name, number) => tryToHold(slotFile(home, number)) ?? []);
}

/** Takes the first free slot as this runner's own, and every other free one for as long as it takes to tidy it. */
export function holdSlots(home: string): { own: Slot; abandoned: Slot[] } {
  let [own, ...abandoned] = holdFreeSlots(home);
  for (let number = 0; !own; number++) own = tryToHold(slotFile(home, number));
  return { own, abandoned };
}
