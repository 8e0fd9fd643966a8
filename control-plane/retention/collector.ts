import { randomBytes } from "node:crypto";
import type { Logger } from "pino";
import { messageOf } from "../../protocol/errors.ts";
import { DAY_MS } from "../../protocol/limits.ts";
import type { Collected } from "../../protocol/routes/retention.ts";
import type { Blobs, MarkedBlobs } from "../artifacts/blobs.ts";
import type { Sql } from "../store/database.ts";
import { emptyGarbage, removeOrphans } from "./blobs.ts";
import { dropUnloggedCheckpoints } from "./checkpoints.ts";
import { dropUnneededPacks } from "./packs.ts";
import { eachAtRest, expireSessions, type Stores } from "./sessions.ts";

/** Far longer than any upload, and than replicas' clocks can differ. */
const GRACE_MS = DAY_MS;
const EVERY_MS = DAY_MS / 4;
/** Shorter than the local background process stays when idle. */
const CHECK_MS = 5 * 60_000;

export const nothingCollected = (): Collected => ({ sessions: 0, checkpoints: 0, packs: 0, blobs: 0 });

/** Gives the blobs this database's mark, so that a wrong or empty database can never empty a bucket. */
export async function markBlobs(sql: Sql, blobs: Blobs): Promise<MarkedBlobs> {
  await sql
    .insertInto("collector")
    .values({ id: 1, mark: randomBytes(4).toString("hex"), started_at: 0, checked_before: 0 })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  const { mark } = await sql.selectFrom("collector").select("mark").executeTakeFirstOrThrow();
  return { ...blobs, mark };
}

/** Deletes what has expired and what nothing refers to. It may stop anywhere, and run on several replicas at once. */
export class Collector {
  private readonly timer = setInterval(() => this.collectIfDue(), CHECK_MS);
  private closed = false;

  constructor(
    private readonly stores: Stores,
    private readonly retentionDays: number | undefined,
    private readonly log: Logger,
  ) {}

  /** Adds what it deletes to `collected`, and yields after each batch. */
  async *collect(collected: Collected): AsyncGenerator<void> {
    const { stores, retentionDays } = this;
    const { database, blobs } = stores;
    const { sql } = database;
    const before = Date.now() - GRACE_MS;
    const { checked_before: from } = await sql.selectFrom("collector").selectAll().executeTakeFirstOrThrow();
    const stages: [keyof Collected, AsyncIterable<number> | []][] = [
      ["sessions", retentionDays ? expireSessions(stores, Date.now() - retentionDays * DAY_MS) : []],
      ["checkpoints", eachAtRest(stores, { from, before }, dropUnloggedCheckpoints)],
      ["packs", dropUnneededPacks(database, before)],
      ["blobs", emptyGarbage(sql, blobs)],
      ["blobs", removeOrphans(sql, blobs, before)],
    ];
    for (const [kind, stage] of stages) {
      for await (const count of stage) {
        collected[kind] += count;
        // SQLite answers at once, so without this no request would be served until the end.
        await new Promise(setImmediate);
        yield;
      }
    }
    await sql.updateTable("collector").set({ checked_before: before }).execute();
  }

  close(): void {
    this.closed = true;
    clearInterval(this.timer);
  }

  private async collectIfDue(): Promise<void> {
    const collected = nothingCollected();
    try {
      const now = Date.now();
      const turn = this.stores.database.sql.updateTable("collector").set({ started_at: now });
      if (!(await turn.where("started_at", "<", now - EVERY_MS).executeTakeFirstOrThrow()).numUpdatedRows) return;
      for await (const _ of this.collect(collected)) if (this.closed) return;
      this.log.info(collected, "collected garbage");
    } catch (error) {
      if (!this.closed) this.log.warn({ cause: messageOf(error) }, "cannot collect garbage");
    }
  }
}
