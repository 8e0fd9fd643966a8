import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const cursorOf = (home: string, session: string) => join(home, "local", "delivered", session);

export function deliveredThrough(home: string, session: string): number {
  const cursor = cursorOf(home, session);
  return existsSync(cursor) ? Number(readFileSync(cursor, "utf8")) : 0;
}

export function markDelivered(home: string, session: string, seq: number): void {
  const cursor = cursorOf(home, session);
  const exists = existsSync(cursor);
  if (!exists) mkdirSync(dirname(cursor), { recursive: true });
  // Overwritten in place at one width, so that a kill cannot leave it empty.
  writeFileSync(cursor, String(seq).padStart(16), { flag: exists ? "r+" : "w" });
}
