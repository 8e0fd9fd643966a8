import { randomUUID } from "node:crypto";
import type { Blobs, MarkedBlobs } from "../artifacts/blobs.ts";
import type { Sql } from "../store/database.ts";
import { BATCH, inBatches } from "./batches.ts";

/**
 * Notes, in the transaction that deletes their rows, that these blobs may now be garbage. So a crash cannot strand
 * them, and no row ever names bytes that are gone.
 */
export async function noteGarbage(tx: Sql, rows: { blob: string }[], deletion: string = randomUUID()): Promise<void> {
  for await (const keys of inBatches(new Set(rows.map((row) => row.blob)))) {
    await tx
      .insertInto("garbage")
      .values(keys.map((key) => ({ deletion, key })))
      .execute();
  }
}

/** A fork only copies rows that exist, so a blob that no row names can never be named again. */
async function removeUnnamed(sql: Sql, blobs: Blobs, keys: string[]): Promise<number> {
  const naming = (table: "artifacts" | "packs") => sql.selectFrom(table).select("blob").where("blob", "in", keys);
  const named = new Set((await naming("artifacts").union(naming("packs")).execute()).map((row) => row.blob));
  const unnamed = [...new Set(keys)].filter((key) => !named.has(key));
  await Promise.all(unnamed.map((key) => blobs.remove(key)));
  return unnamed.length;
}

/** Works off the notes of one deletion, or of all. Yields how many blobs each batch removed. */
export async function* emptyGarbage(sql: Sql, blobs: Blobs, deletion?: string): AsyncGenerator<number> {
  const all = sql.selectFrom("garbage").selectAll().limit(BATCH);
  for (;;) {
    const notes = await (deletion ? all.where("deletion", "=", deletion) : all).execute();
    if (notes.length === 0) return;
    const removed = await removeUnnamed(
      sql,
      blobs,
      notes.map((note) => note.key),
    );
    await sql
      .deleteFrom("garbage")
      .where((eb) => eb.or(notes.map((note) => eb.and(note))))
      .execute();
    yield removed;
  }
}

/** Bytes whose upload was cut off before they got a row. Only this database's own are looked at. */
export async function* removeOrphans(sql: Sql, blobs: MarkedBlobs, before: number): AsyncGenerator<number> {
  for await (const listed of inBatches(blobs.list(blobs.mark))) {
    const keys = listed.filter(({ writtenAt }) => writtenAt < before).map(({ key }) => key);
    yield keys.length > 0 ? await removeUnnamed(sql, blobs, keys) : 0;
  }
  yield await blobs.dropUnfinished(blobs.mark, before);
}
