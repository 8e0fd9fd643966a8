import { sql } from "kysely";
import { openSqlite } from "../store/sqlite.ts";
import type { Connection } from "./connection.ts";

export function connectSqlite(path: string): Connection {
  const { sql: db, byteOrder, fullText, close } = openSqlite(path);
  const run = async (text: string) => (await sql.raw(text).execute(db)).rows;
  return {
    sql: db,
    byteOrder,
    fullText,
    async close() {
      // Prepared statements keep the file open after `close`, and with it any transaction.
      await run("rollback");
      await close();
    },
    async beginReading() {
      await run("begin");
    },
    async beginRestoring() {
      // This cannot be changed inside a transaction.
      await run("pragma foreign_keys = off");
      await run("begin immediate");
    },
    hasTable: async (name) => (await sql`select 1 from sqlite_schema where name = ${name}`.execute(db)).rows.length > 0,
    async dropTables(names) {
      for (const name of names) await sql`drop table ${sql.id(name)}`.execute(db);
    },
    suspendReferences: async () => async () => {
      const broken = await run("select 1 from pragma_foreign_key_check limit 1");
      if (broken.length > 0) throw new Error("a row violates a foreign key");
    },
  };
}
