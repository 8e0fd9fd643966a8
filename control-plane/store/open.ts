import { join } from "node:path";
import type { Logger } from "pino";
import type { Database } from "./database.ts";
import { migrate, migrationsFor } from "./migrations.ts";

export const sqlitePath = (home: string) => join(home, "drydock.db");

/** PostgreSQL when there is a URL, else a SQLite file in `home`. Only the driver in use is loaded. */
export async function openDatabase(
  home: string,
  url: string | undefined,
  log: Logger,
  migrations = migrationsFor,
): Promise<Database> {
  const database = url
    ? await (await import("./postgres.ts")).openPostgres(url, log)
    : (await import("./sqlite.ts")).openSqlite(sqlitePath(home));
  try {
    await migrate(database, migrations);
  } catch (error) {
    await database.close();
    throw error;
  }
  return database;
}
