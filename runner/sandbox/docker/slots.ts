import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { tryLock } from "../../lock.ts";
import type { Ledger } from "../backend.ts";

/** One runner's place under a home folder. Its id labels all that the runner makes in the engine. */
export interface Slot extends Ledger {
  id: string;
  release(): void;
}

function tryToHold(path: string): Slot | undefined {
  const lock = tryLock(path);
  if (!lock) return undefined;
  const { database } = lock;
  database.exec(`
    CREATE TABLE IF NOT EXISTS slot (id TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS volumes (use INTEGER PRIMARY KEY, volume TEXT NOT NULL UNIQUE, key TEXT NOT NULL);
    INSERT INTO slot SELECT '${randomUUID()}' WHERE NOT EXISTS (SELECT 1 FROM slot)`);
  const list = database.prepare("SELECT volume, key FROM volumes ORDER BY use DESC");
  const record = database.prepare("INSERT OR REPLACE INTO volumes (volume, key) VALUES (?, ?)");
  const forget = database.prepare("DELETE FROM volumes WHERE volume = ?");
  const [{ id }] = database.prepare("SELECT id FROM slot").all() as [{ id: string }];
  return {
    id,
    list: () => list.all() as ReturnType<Ledger["list"]>,
    record: (volume, key) => void record.run(volume, key),
    forget: (volume) => void forget.run(volume),
    release: lock.close,
  };
}

/** Takes the first free slot as this runner's own, and every other free one for as long as it takes to tidy it. */
export function holdSlots(home: string): { own: Slot; abandoned: Slot[] } {
  const folder = join(home, "sandboxes");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const known = readdirSync(folder).filter((name) => name.endsWith(".db")).length;
  const held: Slot[] = [];
  for (let number = 0; ; number++) {
    const [own, ...abandoned] = held;
    if (own && number >= known) return { own, abandoned };
    const slot = tryToHold(join(folder, `${number}.db`));
    if (slot) held.push(slot);
  }
}
