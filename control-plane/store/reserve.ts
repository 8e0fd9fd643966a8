import { randomBytes } from "node:crypto";
import { rmSync, statSync, writeFileSync } from "node:fs";
import { MiB } from "../../protocol/limits.ts";

const RESERVE_BYTES = 1 * MiB;

/** Keeps a file's worth of disk. Gives the function that lends that room to a write which must not fail for lack of it. */
export function keepReserve(path: string) {
  let borrowers = 0;
  function refill() {
    if (statSync(path, { throwIfNoEntry: false })?.size === RESERVE_BYTES) return;
    try {
      // Zeros would take no room on a file system that compresses.
      writeFileSync(path, randomBytes(RESERVE_BYTES), { mode: 0o600 });
    } catch {
      // On a full disk it keeps what it could get.
    }
  }
  refill();
  return async (write: () => Promise<void>): Promise<void> => {
    borrowers++;
    try {
      rmSync(path, { force: true });
      await write();
    } finally {
      if (--borrowers === 0) refill();
    }
  };
}
