import { randomUUID } from "node:crypto";
import { renameSync, statSync } from "node:fs";
import { lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { type CacheLimits, chooseEvictions, type Freed } from "../sandbox/eviction.ts";
import { IN_USE_MS, namesIn } from "./store.ts";

const kinds = { mirrors: "git mirror", trees: "directory store" } as const;
const STORE_NAME = /^[0-9a-f]{64}$/;
const LEAVING = "leaving-";

async function bytesUnder(path: string): Promise<number> {
  try {
    const stats = await lstat(path);
    if (!stats.isDirectory()) return stats.size;
    let bytes = 0;
    for (const name of await readdir(path)) bytes += await bytesUnder(join(path, name));
    return bytes;
  } catch {
    // Files vanish while they are counted.
    return 0;
  }
}

function standingOf(path: string) {
  const usedAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
  // Changes that wait for the user are kept nowhere else.
  const awaited = ["unsettled", "aside"].some((folder) => namesIn(join(path, folder)).length > 0);
  return { usedAt, inUse: awaited || Date.now() - usedAt < IN_USE_MS };
}

/** Removes the git mirrors and directory stores of a home folder that are past the limits and not in use. */
export async function pruneStores(home: string, limits: CacheLimits): Promise<Freed[]> {
  const stores = [];
  for (const [name, kind] of Object.entries(kinds)) {
    const folder = join(home, name);
    for (const entry of namesIn(folder)) {
      const path = join(folder, entry);
      if (entry.startsWith(LEAVING)) await rm(path, { recursive: true, force: true });
      if (STORE_NAME.test(entry))
        stores.push({ name: path, folder, kind, bytes: await bytesUnder(path), ...standingOf(path) });
    }
  }
  const freed: Freed[] = [];
  for (const { name, folder, kind, bytes } of chooseEvictions(stores, limits, Date.now())) {
    if (standingOf(name).inUse) continue;
    // Nobody may find half a store.
    const leaving = join(folder, LEAVING + randomUUID());
    renameSync(name, leaving);
    await rm(leaving, { recursive: true, force: true });
    freed.push({ kind, bytes });
  }
  return freed;
}
