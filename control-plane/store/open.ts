import { join } from "node:path";
import type { Logger } from "pino";
import type { Database } from "./database.ts";
import { migrate } from "./migrations.ts";

/** PostgreSQL when there is a URL, else a SQLite file in `home`. Only the driver in use is loaded. */
export async function openDatabase(home: string, url: string | undefined, log: Logger): Promise<Database> {
  const database = url
    ? await (await import("./postgres.ts")).openPostgres(url, log)
    : (await import("./sqlite.ts")).openSqlite(join(home, "drydock.db"));
  try {
    await migrate(database);
  } catch (error) {
    await database.close();
    throw error;
  }
  return database;
}
