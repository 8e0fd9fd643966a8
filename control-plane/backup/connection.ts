import type { Storage } from "../storage.ts";
import type { Database } from "../store/database.ts";
import { storedFormat } from "../store/migrations.ts";
import { sqlitePath } from "../store/open.ts";

/** One connection that migrates nothing and has no time limits. Closing it undoes what was not committed. */
export interface Connection extends Pick<Database, "sql" | "byteOrder" | "fullText" | "close"> {
  /** Later reads see the database as it is now, and hold up no writer. */
  beginReading(): Promise<void>;
  beginRestoring(): Promise<void>;
  hasTable(name: string): Promise<boolean>;
  dropTables(names: string[]): Promise<void>;
  /** Lets rows arrive in any order. The function that it returns fails if one refers to a row that never came. */
  suspendReferences(tables: string[]): Promise<() => Promise<void>>;
}

export const connect = async ({ home, databaseUrl }: Storage): Promise<Connection> =>
  databaseUrl
    ? (await import("./postgres.ts")).connectPostgres(databaseUrl)
    : (await import("./sqlite.ts")).connectSqlite(sqlitePath(home));

/** Zero for a database that Drydock has never used. */
export const formatOf = async (connection: Connection) =>
  (await connection.hasTable("format")) ? storedFormat(connection.sql) : 0;
