import type { StoredEvent } from "../../protocol/events.ts";
import type { Database, Sql } from "../store/database.ts";
import type { Tables } from "../store/tables.ts";
import { Draft, writesOf } from "./draft.ts";
import { type LogRange, pagesOf, textOf } from "./log-pages.ts";
import { fromRow, noSuchSession, type SessionRecord } from "./record.ts";

type LoggedEvent = Pick<Tables["events"], "seq" | "type" | "json">;

/** Reads sessions and their logs, and is the one way to change them. */
export class SessionStore {
  /** Told, after the commit, of each session that has news for its parent or children. */
  onUnrelayed: (id: string) => void = () => {};

  constructor(private readonly database: Database) {}

  async read(id: string): Promise<SessionRecord> {
    const row = await this.database.sql.selectFrom("sessions").selectAll().where("id", "=", id).executeTakeFirst();
    if (!row) throw noSuchSession(id);
    return fromRow(row);
  }

  /** The rows of a range of the log, in pages of bounded size. No connection is held between pages. */
  async *pages(...range: LogRange): AsyncGenerator<LoggedEvent[]> {
    for await (const page of pagesOf(this.database.sql, ...range)) {
      yield await page.select(["seq", "type", "json"]).orderBy("seq").execute();
    }
  }

  /** The same pages, each as the inside of a JSON array. */
  async *texts(...range: LogRange): AsyncGenerator<string> {
    for await (const page of pagesOf(this.database.sql, ...range)) {
      const text = await textOf(page);
      if (text) yield text;
    }
  }

  async *events(...range: LogRange): AsyncGenerator<StoredEvent> {
    for await (const text of this.texts(...range)) yield* JSON.parse(`[${text}]`);
  }

  /** If `edit` throws, nothing changes. */
  change<Result>(id: string, edit: (draft: Draft) => Result | Promise<Result>): Promise<Result> {
    return this.transact(async (tx, open) => {
      const [session] = await this.lock(tx, [id]);
      if (!session) throw noSuchSession(id);
      return edit(open(session));
    });
  }

  /** Commits the draft of each record given to `open`. The record must be new or locked. */
  async transact<Result>(work: (tx: Sql, open: (session: SessionRecord) => Draft) => Promise<Result>): Promise<Result> {
    const drafts: Draft[] = [];
    const committed = await this.database.commit(async (tx) => {
      const result = await work(tx, (session) => {
        const draft = new Draft(tx, session);
        drafts.push(draft);
        return draft;
      });
      return { result, writes: writesOf(tx, drafts), news: drafts.flatMap((draft) => draft.news) };
    });
    for (const { marksKin, session } of drafts) if (marksKin) this.onUnrelayed(session.id);
    return committed;
  }

  /** Always in the order of their ids, so that two transactions cannot deadlock. */
  async lock(tx: Sql, ids: string[]): Promise<SessionRecord[]> {
    if (ids.length === 0) return [];
    const rows = tx.selectFrom("sessions").selectAll().where("id", "in", ids).orderBy("id");
    return (await this.database.locking(rows, "wait").execute()).map(fromRow);
  }
}
