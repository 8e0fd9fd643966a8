import { type SelectQueryBuilder, sql } from "kysely";
import type { EventType } from "../../protocol/events.ts";
import { MiB } from "../../protocol/limits.ts";
import type { Sql } from "../store/database.ts";
import type { Tables } from "../store/tables.ts";

const PAGE = { events: 1000, size: MiB };

/** The events in (after, through], of all types unless some are named. */
export type LogRange = [id: string, after: number, through: number, types?: readonly EventType[]];

type Page = SelectQueryBuilder<Tables, "events", object>;

/** The length of some events' JSON together. Null if there are none. */
export const sizeOf = async (events: Page) =>
  (await events.select(sql<number | null>`sum(size)`.as("size")).executeTakeFirstOrThrow()).size;

/** The events' JSON, with commas between. The database joins it, since a row costs far more to fetch than its text. */
export const textOf = async (page: Page) =>
  (await page.select(sql<string | null>`string_agg("json", ',' order by seq)`.as("text")).executeTakeFirstOrThrow())
    .text;

/** A query for each page of the range. A page is bounded in events and in size, and none is empty. */
export async function* pagesOf(database: Sql, ...[id, after, through, types]: LogRange): AsyncGenerator<Page> {
  const log = database.selectFrom("events").where("session_id", "=", id);
  const wanted = types ? log.where("type", "in", types) : log;
  const between = (start: number, end: number) => wanted.where("seq", ">", start).where("seq", "<=", end);
  for (let start = after; start < through; ) {
    const stop = Math.min(through, start + PAGE.events);
    const size = await sizeOf(between(start, stop));
    const ends = size !== null && size > PAGE.size ? await cutsIn(between(start, stop)) : [];
    for (const end of [...ends, stop]) {
      if (size !== null) yield between(start, end);
      start = end;
      // SQLite answers at once, so without this no other request would be served until the end.
      if (end < through) await new Promise(setImmediate);
    }
  }
}

/** Where each page but the last ends. */
async function cutsIn(events: Page): Promise<number[]> {
  const cuts: number[] = [];
  let room = PAGE.size;
  for (const { seq, size } of await events.select(["seq", "size"]).orderBy("seq").execute()) {
    if (room <= 0) {
      cuts.push(seq - 1);
      room = PAGE.size;
    }
    room -= size;
  }
  return cuts;
}
