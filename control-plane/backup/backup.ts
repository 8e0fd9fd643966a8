import { existsSync } from "node:fs";
import { sql } from "kysely";
import { DrydockError, isKind, requireKnownFormat } from "../../protocol/errors.ts";
import type { Blobs, Chunks } from "../artifacts/blobs.ts";
import { download } from "../artifacts/transfer.ts";
import { openBlobs, type Storage } from "../storage.ts";
import { type Migrations, migrationsFor } from "../store/migrations.ts";
import { sqlitePath } from "../store/open.ts";
import type { StoredBlob } from "../store/tables.ts";
import { type Entry, writeArchive } from "./archive.ts";
import { BlobList } from "./blob-list.ts";
import { type Connection, connect, formatOf } from "./connection.ts";
import { Contents, NEVER_COPIED } from "./contents.ts";
import { pagesOf } from "./rows.ts";
import { columnNames, newestFormat, tablesOf } from "./schema.ts";

/** Hands `save` an archive of one instant of the installation, in the format that it has. The archive fails rather than omit anything. */
export async function backUp(
  storage: Storage,
  save: (archive: Chunks) => Promise<void>,
  migrations = migrationsFor,
): Promise<Contents> {
  if (!storage.databaseUrl && !existsSync(sqlitePath(storage.home))) throw noInstallation(storage);
  const connection = await connect(storage);
  const list = new BlobList();
  let blobs: Blobs | undefined;
  try {
    await connection.beginReading();
    const format = await formatOf(connection);
    if (format === 0) throw noInstallation(storage);
    requireKnownFormat("The database", format, newestFormat(migrations));
    blobs = await openBlobs(storage);
    const contents = new Contents(Date.now());
    await save(writeArchive(partsOf({ connection, blobs, list, contents }, migrations, format)));
    return contents;
  } finally {
    blobs?.close();
    list.close();
    await connection.close();
  }
}

function noInstallation({ home, databaseUrl }: Storage) {
  const place = databaseUrl ? "at DATABASE_URL" : `in ${home}`;
  return new DrydockError(
    "not_found",
    `There is no installation ${place}. Check AGENT_HOME, and whether you meant --server.`,
  );
}

interface Source {
  connection: Connection;
  blobs: Blobs;
  list: BlobList;
  contents: Contents;
}

async function* partsOf(source: Source, migrations: Migrations, format: number): AsyncGenerator<Entry | Uint8Array> {
  const { connection, blobs, list, contents } = source;
  yield { kind: "start", format, created_at: contents.createdAt };
  for (const table of tablesOf(migrations, format)) {
    yield { kind: "table", name: table.name, columns: columnNames(table) };
    if (NEVER_COPIED.includes(table.name)) continue;
    for await (const rows of pagesOf(connection.sql, table)) {
      list.addFrom(table, rows);
      contents.addFrom(table, rows);
      yield { kind: "rows", rows };
    }
  }
  // Blobs never change, so the database need not keep its old rows while they are copied.
  await sql`commit`.execute(connection.sql);
  for (const stored of list.list(false)) {
    yield { kind: "blob", key: stored.blob };
    yield* bytesOf(blobs, stored);
    contents.blobs++;
  }
  yield { kind: "end" };
}

async function* bytesOf(blobs: Blobs, stored: StoredBlob): AsyncGenerator<Uint8Array> {
  try {
    yield* (await download(blobs, stored, stored.blob)).chunks;
  } catch (cause) {
    if (!isKind(cause, "internal")) throw cause;
    const message =
      `The stored file ${stored.blob} is missing or damaged, so no backup was written. ` +
      "If its session was deleted just now, run this again. Otherwise check the artifact store and its settings.";
    throw new DrydockError("conflict", message, { cause });
  }
}
