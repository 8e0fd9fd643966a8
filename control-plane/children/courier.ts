import type { Logger } from "pino";
import { messageOf } from "../../protocol/errors.ts";
import type { StoredEvent } from "../../protocol/events.ts";
import { eventsOf } from "../sessions/log.ts";
import type { SessionStore } from "../sessions/store.ts";
import type { Sql } from "../store/database.ts";
import { tellChild, tellParent } from "./relay.ts";
import { RELAYED } from "./ties.ts";

/**
 * Carries events between parents and children. A commit only marks its own session, and so locks no other; a second
 * transaction, which takes its locks in the usual order, delivers and clears the mark. A crash between them loses nothing.
 */
export class Courier {
  private readonly waiting = new Set<string>();
  private busy = false;
  private closed = false;

  constructor(
    private readonly sql: Sql,
    private readonly sessions: SessionStore,
    private readonly log: Logger,
  ) {
    sessions.onUnrelayed = (id) => void this.deliver([id]);
  }

  /** For the marks that a replica left when it died. */
  async sweep(): Promise<void> {
    const marked = this.sql.selectFrom("sessions").select("id").where("unrelayed_after", "is not", null);
    await this.deliver((await marked.execute()).map(({ id }) => id));
  }

  close(): void {
    this.closed = true;
  }

  private async deliver(ids: string[]): Promise<void> {
    for (const id of ids) this.waiting.add(id);
    if (this.busy) return;
    this.busy = true;
    for (const id of this.waiting) {
      this.waiting.delete(id);
      if (this.closed) break;
      await this.relay(id).catch((error) => {
        if (!this.closed) this.log.warn({ session: id, cause: messageOf(error) }, "cannot reach a session's kin");
      });
    }
    this.busy = false;
  }

  private async relay(id: string): Promise<void> {
    const { sql, sessions } = this;
    // Only the events up to `last_seq` are delivered: a child that they concern is then surely among those found.
    const seen = await sql
      .selectFrom("sessions")
      .select(["parent", "last_seq"])
      .where("id", "=", id)
      .executeTakeFirst();
    if (!seen) return;
    const active = await sql
      .selectFrom("sessions")
      .select("id")
      .where("parent", "=", id)
      .where("job", "is not", null)
      .execute();
    const kin = [...active.map((child) => child.id), ...(seen.parent ? [seen.parent] : [])];

    await sessions.transact(async (tx, open) => {
      const locked = await sessions.lock(tx, [id, ...kin]);
      const session = locked.find((each) => each.id === id);
      const after = session?.unrelayed_after ?? null;
      if (!session || after === null) return;
      const draft = open(session);
      const relatives = locked.filter((each) => each !== session).map(open);
      const unrelayed = eventsOf(tx, id).where("seq", ">", after);
      const rows = await unrelayed
        .where("seq", "<=", seen.last_seq)
        .where("type", "in", RELAYED)
        .orderBy("seq")
        .execute();
      for (const { json } of rows) {
        const event: StoredEvent = JSON.parse(json);
        for (const relative of relatives) {
          if (relative.session.id === session.parent) await tellParent(draft, relative, event);
          else tellChild(draft, relative, event);
        }
      }
      draft.marksKin = session.last_seq > seen.last_seq;
      session.unrelayed_after = draft.marksKin ? Math.max(after, seen.last_seq) : null;
    });
  }
}
