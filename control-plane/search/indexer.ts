import { randomInt } from "node:crypto";
import type { Logger } from "pino";
import { isKind, messageOf } from "../../protocol/errors.ts";
import { KiB } from "../../protocol/limits.ts";
import type { UserCaller } from "../identity/callers.ts";
import { visibleTo } from "../identity/rights.ts";
import { BATCH, eachId } from "../retention/batches.ts";
import { SEARCHED } from "../sessions/draft.ts";
import type { SessionStore } from "../sessions/store.ts";
import type { Sql } from "../store/database.ts";
import { wordsOf } from "./words.ts";

const EVERY_MS = 30_000;
/** Of one session's different words. PostgreSQL takes 1 MiB. */
const MOST_BYTES = 512 * KiB;

/** Positions are unique, and in the order of time. They start at random, since replicas can't see each other's choice. */
async function freePosition(tx: Sql, updatedAt: number): Promise<number> {
  const holders = tx.selectFrom("session_words").select("session_id");
  let position = updatedAt * 1000 + randomInt(1000);
  while (await holders.where("position", "=", position).executeTakeFirst()) position++;
  return position;
}

/** Keeps `session_words` in step with the logs, away from any run's path. Several replicas may do so at once. */
export class Indexer {
  private readonly timer = setTimeout(() => this.indexResting(), EVERY_MS);
  private closed = false;

  constructor(
    private readonly sql: Sql,
    private readonly sessions: SessionStore,
    private readonly log: Logger,
  ) {}

  /** Indexes what is new in the sessions that `user` may see, or else in all that are at rest. */
  async catchUp(user?: UserCaller): Promise<void> {
    const behind = this.sql.selectFrom("sessions").select("id").where("unindexed_after", "is not", null);
    const wanted = user ? behind.where(visibleTo(user)) : behind.where("job", "is", null);
    for await (const id of eachId((after) => wanted.where("id", ">", after).orderBy("id").limit(BATCH).execute())) {
      if (this.closed) return;
      await this.index(id).catch((error) => {
        if (!isKind(error, "not_found")) throw error;
      });
      // SQLite answers at once, so without this no request would be served until the end.
      await new Promise(setImmediate);
    }
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
  }

  private async indexResting(): Promise<void> {
    await this.catchUp().catch((error) => {
      if (!this.closed) this.log.warn({ cause: messageOf(error) }, "cannot index sessions");
    });
    if (!this.closed) this.timer.refresh();
  }

  /** The log is read with no lock held, so a run waits only for the write. */
  private async index(id: string): Promise<void> {
    const { title, unindexed_after: after, last_seq, updated_at } = await this.sessions.read(id);
    if (after === null) return;
    const stored = this.sql.selectFrom("session_words").select("words").where("session_id", "=", id);
    const known = after > 0 ? await stored.executeTakeFirst() : undefined;
    const words = new Set(known?.words.split(" "));
    let room = MOST_BYTES - Buffer.byteLength(known?.words ?? "");
    const add = (text: string) => {
      for (const word of wordsOf(text)) {
        if (room <= 0) return;
        if (!words.has(word)) room -= Buffer.byteLength(word) + 1;
        words.add(word);
      }
    };
    add(title);
    for await (const event of this.sessions.events(id, after, last_seq, SEARCHED)) if ("text" in event) add(event.text);

    const text = [...words].join(" ");
    await this.sessions.change(id, async ({ tx, session, writes }) => {
      if (session.title !== title || session.unindexed_after !== after) return;
      session.unindexed_after = session.last_seq === last_seq ? null : last_seq;
      const row = { position: await freePosition(tx, updated_at), words: text };
      const insert = tx.insertInto("session_words").values({ session_id: id, ...row });
      writes.push(insert.onConflict((conflict) => conflict.column("session_id").doUpdateSet(row)));
    });
  }
}
