import { sql } from "kysely";
import type { EventBody } from "../../protocol/events.ts";
import { isStored, serialize } from "../../protocol/storage.ts";
import { summarize } from "../../protocol/summary.ts";
import { closeTabs } from "../budgets/tab.ts";
import { concernsKin } from "../children/ties.ts";
import { inboxWrites, postsToInbox } from "../inbox/post.ts";
import { inBatches } from "../retention/batches.ts";
import type { Entry, News, Sql, Write } from "../store/database.ts";
import type { Tables } from "../store/tables.ts";
import { type Row, type SessionRecord, toRow } from "./record.ts";

/** The events whose text a search finds. */
export const SEARCHED = ["prompt", "assistant_message"] as const;

/** A change to one session, made while its row is locked. The record and the events are committed together. */
export class Draft {
  readonly rows: Tables["events"][] = [];
  /** Further statements, sent with the commit in the same round trip. */
  readonly writes: Write[] = [];
  readonly spending: Tables["spending"][] = [];
  /** The number of the runner's batch being appended, if that is what this is. */
  batch?: number;
  /** It leaves events that the session's parent or children must be told of. */
  marksKin = false;
  private readonly entries: Entry[] = [];
  private readonly before: Row;

  constructor(
    readonly tx: Sql,
    readonly session: SessionRecord,
  ) {
    this.before = toRow(session);
  }

  /** Returns the session's last `seq`, which is the event's own if it is stored. */
  append(event: EventBody): number {
    const { session } = this;
    const { type } = event;
    if (!isStored[type]) {
      this.entries.push({ type, seq: session.last_seq, json: serialize(event) });
      return session.last_seq;
    }
    if (SEARCHED.some((searched) => searched === type)) session.unindexed_after ??= session.last_seq;
    if (concernsKin(session, type)) {
      session.unrelayed_after ??= session.last_seq;
      this.marksKin = true;
    }
    const seq = ++session.last_seq;
    session.updated_at = Date.now();
    session.state.summary = summarize(session.state.summary, event);
    const json = serialize({ ...event, seq, at: session.updated_at });
    this.rows.push({ session_id: session.id, seq, type, size: json.length, json });
    this.entries.push({ type, seq, json });
    return seq;
  }

  /** For a whole log, which is written as it goes. Its news is the last event: a follower reads the rest from the table. */
  async appendLog(events: EventBody[]): Promise<void> {
    for await (const batch of inBatches(events)) {
      for (const event of batch) this.append(event);
      await this.tx.insertInto("events").values(this.rows.splice(0)).execute();
      this.entries.splice(0, this.entries.length - 1);
    }
  }

  /** The session's row, and the columns in which it differs from the stored one. */
  get change(): { row: Row; columns: Column[] } {
    const row = toRow(this.session);
    return { row, columns: changing.filter((name) => row[name] !== this.before[name]) };
  }

  get endsJob(): boolean {
    return this.before.job !== null && this.session.job === null;
  }

  /** A queued job is always news: a claim may have skipped it while this change held its row. */
  get news(): News[] {
    const { id, epoch, job, owner, project, reserved_tokens } = this.session;
    const freed = reserved_tokens < this.before.reserved_tokens ? { owner, project } : undefined;
    if (this.entries.length === 0 && job === this.before.job && job !== "queued" && !freed) return [];
    return [
      {
        session: id,
        entries: this.entries,
        epoch,
        job,
        batch: this.batch,
        freed,
        posted: postsToInbox(this) || undefined,
      },
    ];
  }
}

const changing = [
  "updated_at",
  "last_seq",
  "job",
  "epoch",
  "runner",
  "queued_at",
  "renewals",
  "shared",
  "title",
  "unindexed_after",
  "open_children",
  "unrelayed_after",
  "tab_day",
  "tab_tokens",
  "tab_micros",
  "reserved_tokens",
  "reserved_micros",
  "state",
] as const;
type Column = (typeof changing)[number];
const fromNewRow = Object.fromEntries(changing.map((name) => [name, sql.ref(`excluded.${name}`)]));

/** At most four statements besides the drafts' own, however many sessions changed. */
export function writesOf(tx: Sql, drafts: Draft[]): Write[] {
  const writes = [...closeTabs(tx, drafts), ...drafts.flatMap((draft) => [...draft.writes, ...inboxWrites(draft)])];
  const changes = drafts.map((draft) => draft.change).filter(({ columns }) => columns.length > 0);
  const events = drafts.flatMap((draft) => draft.rows);
  const ended = drafts.filter((draft) => draft.endsJob).map((draft) => draft.session.id);
  if (changes.length > 0) {
    // SQLite rewrites every index on a column that is set, even to the value that it had.
    const set = Object.fromEntries(changes.flatMap(({ columns }) => columns.map((name) => [name, fromNewRow[name]])));
    const upsert = tx.insertInto("sessions").values(changes.map(({ row }) => row));
    writes.push(upsert.onConflict((conflict) => conflict.column("id").doUpdateSet(set)));
  }
  if (events.length > 0) writes.push(tx.insertInto("events").values(events));
  if (ended.length > 0) writes.push(tx.deleteFrom("jobs").where("session_id", "in", ended));
  return writes;
}
