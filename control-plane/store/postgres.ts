import { EventEmitter } from "node:events";
import { Socket } from "node:net";
import { Kysely, PostgresDialect, type PostgresPoolClient, sql } from "kysely";
import pg from "pg";
import type { Logger } from "pino";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import type { Database, Signals } from "./database.ts";
import { postgresFullText } from "./full-text.ts";
import { toPayloads } from "./notifications.ts";
import { CHANGES_CHANNEL, CHANNEL, listen, RELAY_CHANNEL, requirePrimary } from "./postgres-listener.ts";
import type { Tables } from "./tables.ts";

export const MIGRATION_LOCK = 0x64_72_79_64;
/** SQLSTATEs that pass: connections, conflicts, resources, shutdowns and timeouts, or a demoted primary. */
const OUTAGE = /^(08|40|53|57|58|25006|25P03|55P03)/;

export function connectionSettings(url: string): pg.ClientConfig {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  return {
    connectionString: url,
    application_name: "drydock",
    types,
    keepAlive: true,
    connectionTimeoutMillis: 5000,
  };
}

export async function openPostgres(url: string, log: Logger): Promise<Database> {
  const config = {
    ...connectionSettings(url),
    query_timeout: 20_000,
    // A replica that freezes inside a transaction must not keep its sessions locked.
    idle_in_transaction_session_timeout: 10_000,
  };
  const signals: Signals = new EventEmitter();
  const sockets = new Set<Socket>();
  const stream = () => {
    const socket: Socket = new Socket().once("close", () => sockets.delete(socket));
    sockets.add(socket);
    return socket;
  };
  // The pool leads where the listener did. Left alone, each of its connections would hang until its own timeout.
  const cutPool = () => {
    for (const socket of sockets) socket.destroy();
  };
  const stopListening = await listen(config, signals, log, cutPool).catch(refuse);

  const pool = new pg.Pool({ ...config, stream, onConnect: requirePrimary, max: 10, idleTimeoutMillis: 60_000 });
  // Unheard, these would end the process. The query that meets the broken connection reports it.
  pool.on("error", () => {});
  pool.on("connect", (client) => client.on("error", () => {}));
  const connect = () => pool.connect().then(classifying, refuse);
  const db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool: { connect, end: () => pool.end() } }) });

  return {
    sql: db,
    signals,
    byteOrder: '"C"',
    fullText: postgresFullText,
    commit: (work) =>
      db.transaction().execute(async (tx) => {
        const { result, writes, news } = await work(tx);
        if (writes.length + news.length === 0) return result;
        const steps = writes.map((write, index) => sql`${sql.id(`write_${index}`)} as (${write})`);
        const payloads = news.length > 0 ? toPayloads(news) : [];
        await sql`with ${sql.join([...steps, sql`news as (select unnest(${payloads}::text[]) as payload)`])}
          select count(pg_notify(${CHANNEL}, payload)) from news`.execute(tx);
        return result;
      }),
    async announce(tx, topic) {
      await sql`select pg_notify(${CHANGES_CHANNEL}, ${topic})`.execute(tx);
    },
    async relay(payloads) {
      await sql`select count(pg_notify(${RELAY_CHANNEL}, payload)) from unnest(${payloads}::text[]) as payload`.execute(
        db,
      );
    },
    locking: (query, whenHeld) => (whenHeld === "skip" ? query.forUpdate().skipLocked() : query.forUpdate()),
    withReserve: (write) => write(),
    async excludeReplicas(tx) {
      await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(tx);
    },
    close() {
      stopListening();
      return db.destroy();
    },
  };
}

/** Turns outages into `unavailable`, and keeps a connection that met one out of the pool. */
export function classifying(client: pg.PoolClient): PostgresPoolClient {
  let outage: unknown;
  const query = async (text: string, values: unknown[]) => {
    if (outage) refuse(outage);
    try {
      return await client.query(text, values);
    } catch (error) {
      if (error instanceof pg.DatabaseError && !OUTAGE.test(error.code ?? "")) throw error;
      outage = error;
      return refuse(error);
    }
  };
  // Kysely's other form of `query` takes a cursor, which nothing here uses.
  return { query: query as unknown as PostgresPoolClient["query"], release: () => client.release(Boolean(outage)) };
}

export function refuse(cause: unknown): never {
  const message = `The control plane cannot use PostgreSQL (${messageOf(cause)}). Check DATABASE_URL and that the server is running.`;
  throw new DrydockError("unavailable", message, { cause });
}
