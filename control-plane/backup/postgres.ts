import { setTimeout } from "node:timers/promises";
import { Kysely, PostgresDialect, sql } from "kysely";
import pg from "pg";
import { DrydockError } from "../../protocol/errors.ts";
import type { Sql } from "../store/database.ts";
import { postgresFullText } from "../store/full-text.ts";
import { classifying, connectionSettings, MIGRATION_LOCK, refuse } from "../store/postgres.ts";
import type { Tables } from "../store/tables.ts";
import type { Connection } from "./connection.ts";

export async function connectPostgres(url: string): Promise<Connection> {
  const pool = new pg.Pool(connectionSettings(url));
  const client = await pool.connect().catch(refuse);
  // Unheard, this would end the process. The query that meets the broken connection reports it.
  client.on("error", () => {});
  const only = { query: classifying(client).query, release() {} };
  const db = new Kysely<Tables>({
    dialect: new PostgresDialect({ pool: { connect: async () => only, end: async () => {} } }),
  });
  const begin = (mode: string) =>
    sql.raw(`begin ${mode}; set local statement_timeout = 0; set local idle_in_transaction_session_timeout = 0`);

  return {
    sql: db,
    byteOrder: '"C"',
    fullText: postgresFullText,
    close() {
      client.release(true);
      return pool.end();
    },
    async beginReading() {
      await begin("isolation level repeatable read read only").execute(db);
    },
    async beginRestoring() {
      await begin("read write").execute(db);
      // A server that starts from here on waits at its migration. One that started earlier is connected.
      await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(db);
      if (await isAlone(db)) return;
      throw new DrydockError("conflict", "A Drydock server is using this database. Stop every replica first.");
    },
    hasTable: async (name) => (await sql`select 1 where to_regclass(${name}) is not null`.execute(db)).rows.length > 0,
    async dropTables(names) {
      await sql`drop table ${sql.join(names.map((name) => sql.id(name)))}`.execute(db);
    },
    async suspendReferences(tables) {
      const { rows } = await sql<{ owner: string; name: string; definition: string }>`
        select conrelid::regclass::text as owner, conname as name, pg_get_constraintdef(oid) as definition
        from pg_constraint where contype = 'f' and conrelid = any(${tables}::regclass[])`.execute(db);
      for (const { owner, name } of rows) {
        await sql`alter table ${sql.raw(owner)} drop constraint ${sql.id(name)}`.execute(db);
      }
      return async () => {
        for (const { owner, name, definition } of rows) {
          await sql`alter table ${sql.raw(owner)} add constraint ${sql.id(name)} ${sql.raw(definition)}`.execute(db);
        }
      };
    },
  };
}

/** A closed connection stays listed for a moment, and PostgreSQL gives no notice when it goes. */
async function isAlone(db: Sql): Promise<boolean> {
  for (const wait of [0, 20, 200, 1000]) {
    await setTimeout(wait);
    await sql`select pg_stat_clear_snapshot()`.execute(db);
    const others = await sql`select 1 from pg_stat_activity where datname = current_database()
      and application_name = current_setting('application_name') and pid <> pg_backend_pid()`.execute(db);
    if (others.rows.length === 0) return true;
  }
  return false;
}
