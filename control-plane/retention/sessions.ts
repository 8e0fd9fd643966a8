import { type Actor, audit } from "../audit/record.ts";
import { forsakeWork } from "../github/outbox/work.ts";
import type { Plane } from "../plane.ts";
import type { SessionRecord } from "../sessions/record.ts";
import type { Sql } from "../store/database.ts";
import { BATCH, eachId } from "./batches.ts";
import { noteGarbage } from "./blobs.ts";

export type Stores = Pick<Plane, "database" | "sessions" | "blobs">;

/** The session must be locked and have no job. Its children go too. What its user and its project spent on it stays spent. */
export async function deleteSession(tx: Sql, actor: Actor, { id, owner, project }: SessionRecord): Promise<void> {
  const family = tx
    .selectFrom("sessions")
    .select("id")
    .where((eb) => eb("id", "=", id).or("root", "=", id));
  await noteGarbage(
    tx,
    await tx.selectFrom("artifacts").select("blob").where("session_id", "in", family).execute(),
    id,
  );
  for (const table of ["budgets", "spending"] as const) {
    await tx.deleteFrom(table).where("scope", "=", "session").where("name", "=", id).execute();
  }
  await forsakeWork(tx, id);
  // The cascade would delete them too, but SQLite would hold a copy of the whole log in memory while it ran.
  await tx.deleteFrom("events").where("session_id", "in", family).execute();
  await tx.deleteFrom("sessions").where("id", "in", family).execute();
  await audit(tx, actor, "session.delete", id, { project, owner });
}

/** Runs `work` on each session that has no job and last changed in the range, one locked at a time. */
export async function* eachAtRest(
  { database, sessions }: Stores,
  { from, before }: { from: number; before: number },
  work: (tx: Sql, session: SessionRecord) => Promise<number>,
): AsyncGenerator<number> {
  const resting = database.sql
    .selectFrom("sessions")
    .select("id")
    .where("updated_at", ">=", from)
    .where("updated_at", "<", before);
  for await (const id of eachId((after) => resting.where("id", ">", after).orderBy("id").limit(BATCH).execute())) {
    yield await sessions.transact(async (tx) => {
      const [session] = await sessions.lock(tx, [id]);
      return session?.job === null && session.updated_at < before ? work(tx, session) : 0;
    });
  }
}

export const expireSessions = (stores: Stores, before: number) =>
  eachAtRest(stores, { from: 0, before }, async (tx, session) => {
    if (session.root !== null) return 0;
    await deleteSession(tx, { kind: "server" }, session);
    return 1;
  });
