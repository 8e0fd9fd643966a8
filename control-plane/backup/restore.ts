import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { sql } from "kysely";
import type { Logger } from "pino";
import { z } from "zod";
import { DrydockError, messageOf, requireKnownFormat } from "../../protocol/errors.ts";
import type { Blobs, Chunks } from "../artifacts/blobs.ts";
import { releaseLease } from "../jobs/lifecycle.ts";
import { SessionStore } from "../sessions/store.ts";
import { openBlobs, type Storage } from "../storage.ts";
import type { Database } from "../store/database.ts";
import { applyMigrations, type Migrations, migrationsFor } from "../store/migrations.ts";
import { openDatabase } from "../store/open.ts";
import { ArchiveReader, damaged } from "./archive.ts";
import { BlobList } from "./blob-list.ts";
import { type Connection, connect, formatOf } from "./connection.ts";
import { Contents, NEVER_COPIED } from "./contents.ts";
import { insertRows, isUsed } from "./rows.ts";
import { columnNames, newestFormat, type Table, tablesOf } from "./schema.ts";

/** A server fills these just by starting, so they do not make it used. */
const FILLED_AT_START = new Set([...NEVER_COPIED, "runners"]);

/** Fills an unused installation, in one transaction that commits after the archive's last byte has been checked. */
export async function restore(
  storage: Storage,
  source: Chunks,
  log: Logger,
  migrations = migrationsFor,
): Promise<Contents> {
  const archive = await ArchiveReader.open(source);
  const start = await archive.take("start");
  if (!start) throw damaged("it does not say its format");
  requireKnownFormat("The backup", start.format, newestFormat(migrations));
  const contents = new Contents(start.created_at);

  const connection = await connect(storage);
  const list = new BlobList();
  let blobs: Blobs | undefined;
  try {
    await connection.beginRestoring();
    await clearUnused(connection, migrations);
    await applyMigrations(connection.sql, migrations(connection).slice(0, start.format));
    const target = { archive, connection, list, contents };
    await restoreTables(target, tablesOf(migrations, start.format));
    blobs = await openBlobs(storage);
    await restoreBlobs(target, blobs);
    await sql`commit`.execute(connection.sql);
  } finally {
    blobs?.close();
    list.close();
    await connection.close();
  }

  const database = await openDatabase(storage.home, storage.databaseUrl, log, migrations);
  await requeue(database).finally(() => database.close());
  return contents;
}

async function clearUnused(connection: Connection, migrations: Migrations): Promise<void> {
  const format = await formatOf(connection);
  if (format === 0) return;
  requireKnownFormat("The database", format, newestFormat(migrations));
  const tables = tablesOf(migrations, format);
  for (const table of tables) {
    if (FILLED_AT_START.has(table.name) || !(await isUsed(connection.sql, table))) continue;
    const message = `This installation is not empty: it has ${table.name}. Restore into a new AGENT_HOME or an empty database.`;
    throw new DrydockError("conflict", message);
  }
  await connection.dropTables(["format", ...tables.map((table) => table.name)]);
}

interface Target {
  archive: ArchiveReader;
  connection: Connection;
  list: BlobList;
  contents: Contents;
}

/** Every name in a statement comes from our own schema. The archive's only have to match. */
async function restoreTables({ archive, connection, list, contents }: Target, tables: Table[]): Promise<void> {
  const checkReferences = await connection.suspendReferences(tables.map((table) => table.name));
  for (const table of tables) {
    const { name } = table;
    if (!isDeepStrictEqual(await archive.take("table"), { kind: "table", name, columns: columnNames(table) })) {
      throw damaged(`it lacks the table ${name} as its format defines it`);
    }
    if (NEVER_COPIED.includes(name)) continue;
    // The archive has the rows that a migration adds.
    await sql`delete from ${sql.id(name)}`.execute(connection.sql);
    const Rows = z.array(z.tuple(table.columns.map((column) => column.value) as [z.ZodType]));
    for (let page = await archive.take("rows"); page; page = await archive.take("rows")) {
      const written = page.rows;
      await blamingArchive(`a row of ${name} does not fit`, async () => {
        const rows = Rows.parse(written);
        list.addFrom(table, rows);
        contents.addFrom(table, rows);
        await insertRows(connection.sql, table, rows);
      });
    }
  }
  await blamingArchive("its tables do not agree", checkReferences);
}

async function blamingArchive(how: string, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (error instanceof DrydockError) throw error;
    throw damaged(error instanceof z.ZodError ? how : `${how} (${messageOf(error)})`);
  }
}

/** A blob that the store already has is never replaced or removed: it is from an earlier try, or from the original. */
async function restoreBlobs({ archive, list, contents }: Target, blobs: Blobs): Promise<void> {
  try {
    for (const { blob, size, sha256 } of list.list(false)) {
      if ((await archive.take("blob"))?.key !== blob) throw damaged(`it lacks the stored file ${blob}`);
      const present = await blobs.get(blob);
      if (!present) {
        list.markWritten(blob);
        await blobs.put(blob, archive.content(size, sha256));
      } else if ((await hashOf(present)) !== (await hashOf(archive.content(size, sha256)))) {
        const message = `The artifact store has another file named ${blob}. Restore into an empty folder or bucket.`;
        throw new DrydockError("conflict", message);
      }
      contents.blobs++;
    }
    await archive.finish();
  } catch (error) {
    // If the store is down, what stays behind is checked and used by the next try.
    await removeWritten(list, blobs).catch(() => {});
    throw error;
  }
}

async function removeWritten(list: BlobList, blobs: Blobs): Promise<void> {
  for (const { blob } of list.list(true)) await blobs.remove(blob);
}

async function hashOf(chunks: Chunks): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}

/** No runner holds these leases here, so their runs need not wait for them to expire. */
async function requeue(database: Database): Promise<void> {
  const sessions = new SessionStore(database);
  const leased = await database.sql
    .selectFrom("sessions")
    .select(["id", "epoch"])
    .where("job", "=", "leased")
    .execute();
  for (const { id, epoch } of leased) await sessions.change(id, (draft) => releaseLease(draft, epoch));
}
