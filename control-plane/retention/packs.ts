import { sql } from "kysely";
import type { EventOf } from "../../protocol/events.ts";
import type { Snapshot } from "../../protocol/workspace.ts";
import { fromRow, type SessionRecord } from "../sessions/record.ts";
import type { Database, Sql } from "../store/database.ts";
import { BATCH, eachId, inBatches } from "./batches.ts";
import { noteGarbage } from "./blobs.ts";

/** Such a run may have read which packs the server holds, and be about to name them. */
const mayBeSending = ({ state }: SessionRecord) => state.awaits_snapshot || state.snapshot === undefined;

/** Deletes packs from before a time that no snapshot needs. Yields how many went from each source. */
export async function* dropUnneededPacks(database: Database, before: number): AsyncGenerator<number> {
  const old = database.sql.selectFrom("packs").select("source as id").distinct().where("created_at", "<", before);
  for await (const source of eachId((after) =>
    old.where("source", ">", after).orderBy("source").limit(BATCH).execute(),
  )) {
    yield await database.sql.transaction().execute((tx) => dropFrom(database, tx, source, before));
  }
}

async function dropFrom(database: Database, tx: Sql, source: string, before: number): Promise<number> {
  // Whoever reads or replaces the source's snapshot waits for this row, so what follows sees their session.
  const held = tx.selectFrom("sources").select("snapshot").where("source", "=", source);
  const newest = await database.locking(held, "wait").executeTakeFirst();
  const packs = await tx.selectFrom("packs").select("sha256").where("source", "=", source).execute();
  const sessions = tx.selectFrom("sessions").where("source", "=", source);
  const active = await sessions.selectAll().where("job", "is not", null).execute();
  if (active.map(fromRow).some(mayBeSending)) return 0;

  const logged = await tx
    .selectFrom("events")
    .select("json")
    .where("type", "=", sql.lit("snapshot"))
    .where("session_id", "in", sessions.select("id"))
    .execute();
  const snapshots: Snapshot[] = logged.map(({ json }) => (JSON.parse(json) as EventOf<"snapshot">).snapshot);
  if (newest && (await sessions.select("id").limit(1).executeTakeFirst())) snapshots.push(JSON.parse(newest.snapshot));
  else if (newest) await tx.deleteFrom("sources").where("source", "=", source).execute();

  const needed = new Set(snapshots.flatMap((snapshot) => snapshot.packs));
  let count = 0;
  for await (const unneeded of inBatches(packs.map((pack) => pack.sha256).filter((pack) => !needed.has(pack)))) {
    // Uploading a pack again makes it young again, up to this very statement.
    const dropped = await tx
      .deleteFrom("packs")
      .where("source", "=", source)
      .where("sha256", "in", unneeded)
      .where("created_at", "<", before)
      .returning("blob")
      .execute();
    await noteGarbage(tx, dropped);
    count += dropped.length;
  }
  return count;
}
