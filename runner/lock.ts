import Database from "libsql";
import { codeOf } from "../protocol/errors.ts";

interface Lock {
  /** Private to the holder, for whatever it wants to keep. */
  database: Database.Database;
  close(): void;
}

/** Holds a SQLite file exclusively, or gives undefined if another process does. The system frees it when the holder dies. */
export function tryLock(path: string): Lock | undefined {
  const database = new Database(path, { timeout: 0 });
  try {
    database.exec("PRAGMA synchronous = OFF; BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE; COMMIT");
  } catch (error) {
    database.close();
    if (codeOf(error) === "SQLITE_BUSY") return undefined;
    throw error;
  }
  return {
    database,
    close() {
      // Prepared statements keep the file open after `close`. The lock goes with the first read in the normal mode.
      database.exec("PRAGMA locking_mode = NORMAL; SELECT 1 FROM sqlite_schema");
      database.close();
    },
  };
}
