import { EventEmitter } from "node:events";
import { closeSync, openSync } from "node:fs";
import {
  CompiledQuery,
  type DatabaseConnection,
  Kysely,
  SqliteDialect,
  SqliteDriver,
  type SqliteStatement,
} from "kysely";
import Libsql from "libsql";
import { DrydockError, FULL_DISK_ADVICE, messageOf } from "../../protocol/errors.ts";
import { Recent } from "../recent.ts";
import type { Database, Signals } from "./database.ts";
import { sqliteFullText } from "./full-text.ts";
import { keepReserve } from "./reserve.ts";
import type { Tables } from "./tables.ts";

const CACHED_STATEMENTS = 200;

class WriteLockFirst extends SqliteDriver {
  /** A transaction that reads before it writes would otherwise fail at once, whatever the busy timeout. */
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw("begin immediate"));
  }
}

/** One process owns the file, so its news never leaves memory. */
export function openSqlite(path: string): Database {
  closeSync(openSync(path, "a", 0o600));
  const file = new Libsql(path);
  file.exec(`pragma busy_timeout = 5000; pragma journal_mode = wal; pragma synchronous = full;
    pragma foreign_keys = on; pragma secure_delete = fast`);

  const statements = new Recent<SqliteStatement>(CACHED_STATEMENTS);
  const prepare = (text: string) => statements.get(text) ?? statements.set(text, prepareOn(file, text));
  const config = { database: { prepare, close: () => file.close() } };
  const dialect = Object.assign(new SqliteDialect(config), { createDriver: () => new WriteLockFirst(config) });
  const sql = new Kysely<Tables>({ dialect });
  const signals: Signals = new EventEmitter();

  return {
    sql,
    signals,
    byteOrder: "binary",
    fullText: sqliteFullText,
    async commit(work) {
      const { result, news } = await sql.transaction().execute(async (tx) => {
        const outcome = await work(tx);
        for (const write of outcome.writes) await tx.executeQuery(write.compile());
        return outcome;
      });
      for (const item of news) signals.emit("news", item);
      return result;
    },
    // There is one connection, so what a listener reads waits for the transaction.
    announce: async (_tx, topic) => void signals.emit("changed", topic),
    async relay(payloads) {
      for (const payload of payloads) signals.emit("relayed", payload);
    },
    // Every transaction already holds the whole file.
    locking: (query) => query,
    excludeReplicas: async () => {},
    withReserve: keepReserve(`${path}-reserve`),
    close: () => sql.destroy(),
  };
}

function prepareOn(file: Libsql.Database, text: string): SqliteStatement {
  const statement = file.prepare(text);
  return {
    reader: statement.reader,
    all: (values) => classified(() => statement.all(values)),
    iterate: (values) => statement.iterate(values),
    // SQLite has rolled back by itself after some failures, and a second rollback would hide their cause.
    run: (values) =>
      text === "rollback" && !file.inTransaction
        ? { changes: 0, lastInsertRowid: 0 }
        : classified(() => statement.run(values)),
  };
}

function classified<Result>(run: () => Result): Result {
  try {
    return run();
  } catch (cause) {
    if (!(cause instanceof Libsql.SqliteError && /^SQLITE_(BUSY|FULL|IOERR)/.test(cause.code))) throw cause;
    if (cause.code === "SQLITE_FULL") {
      throw new DrydockError("disk_full", `The disk that holds AGENT_HOME is full. ${FULL_DISK_ADVICE}`, { cause });
    }
    const message = `The SQLite database cannot be used (${messageOf(cause)}). Check its disk, and that no other program holds it.`;
    throw new DrydockError("unavailable", message, { cause });
  }
}
