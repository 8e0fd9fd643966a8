import { randomInt } from "node:crypto";
import type { ExpressionBuilder } from "kysely";
import { DrydockError } from "../../protocol/errors.ts";
import { type Memory, type MemoryNote, memoryLimits } from "../../protocol/memory.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { storableText } from "../../protocol/storage.ts";
import { termsOf, wordsOf } from "../search/words.ts";
import type { Database, Sql } from "../store/database.ts";
import { memoryWords } from "../store/full-text.ts";
import type { Tables } from "../store/tables.ts";
import type { Shelf } from "./shelves.ts";

const SEARCHED_TERMS = 24;
const RECALLED = 40;

export const memoryColumns = ["id", "scope", "text", "status", "author", "session", "created_at"] as const;

const onShelves = (shelves: Shelf[]) => (eb: ExpressionBuilder<Tables, "memories">) =>
  eb.or(shelves.map(({ scope, name, tree }) => eb.and({ scope, name, tree })));

export const memoriesOn = (sql: Sql, shelves: Shelf[]) =>
  sql
    .selectFrom("memories")
    .select(memoryColumns)
    .where(onShelves(shelves))
    .orderBy("created_at", "desc")
    .orderBy("id");

/** The newest kept memories that fit the start of a session. */
export async function recall(sql: Sql, shelves: Shelf[]): Promise<MemoryNote[] | undefined> {
  const newest = await memoriesOn(sql, shelves).where("status", "=", "kept").limit(RECALLED).execute();
  let room = memoryLimits.recalledBytes;
  const fitting = newest.flatMap(({ scope, text }) => {
    if (Buffer.byteLength(text) > room) return [];
    room -= Buffer.byteLength(text);
    return { scope, text };
  });
  return fitting.length ? fitting : undefined;
}

/** The kept memories that hold any of the words. The rarer a word is on these shelves, the more it counts. */
export async function searchMemories({ sql, fullText }: Database, shelves: Shelf[], words: string, limit: number) {
  const kept = sql.selectFrom("memories").select("id").where(onShelves(shelves)).where("status", "=", "kept");
  const scores = new Map<string, number>();
  for (const term of termsOf(words).slice(0, SEARCHED_TERMS)) {
    const found = await sql
      .selectFrom(fullText.matches(memoryWords, [term]).as("found"))
      .select("key")
      .where("key", "in", kept)
      .execute();
    for (const { key } of found) scores.set(key, (scores.get(key) ?? 0) + 1 / Math.sqrt(found.length));
  }
  const scoreOf = (id: string) => scores.get(id) ?? 0;
  const best = [...scores.keys()].sort((a, b) => scoreOf(b) - scoreOf(a) || (a < b ? -1 : 1)).slice(0, limit);
  if (best.length === 0) return [];
  const rows = await memoriesOn(sql, shelves).where("id", "in", best).execute();
  return rows.sort((a, b) => scoreOf(b.id) - scoreOf(a.id));
}

async function requireRoom(tx: Sql, shelf: Shelf, { status, author }: Pick<Memory, "status" | "author">) {
  const same = tx
    .selectFrom("memories")
    .where(onShelves([shelf]))
    .where("status", "=", status);
  const { count } = await (status === "kept" ? same : same.where("author", "=", author))
    .select((eb) => eb.fn.countAll<number>().as("count"))
    .executeTakeFirstOrThrow();
  if (Number(count) < memoryLimits[status]) return;
  const next = status === "kept" ? "Remove some with: agent memory rm" : "Review them with: agent memory";
  throw new DrydockError(
    "conflict",
    `This ${shelf.scope} has ${count} ${status} memories, which is the limit. ${next}`,
  );
}

export async function keepMemory(tx: Sql, shelf: Shelf, memory: Memory): Promise<Memory> {
  if (memory.status === "kept") return memory;
  await requireRoom(tx, shelf, { ...memory, status: "kept" });
  await tx.updateTable("memories").set({ status: "kept" }).where("id", "=", memory.id).execute();
  return { ...memory, status: "kept" };
}

/** A reviewer must see all that a model would read, so invisible characters go and the text is one line. */
const plain = (text: string) =>
  storableText(text)
    .replace(/[\p{Cf}\p{Default_Ignorable_Code_Point}]/gu, "")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();

/** The id follows from the text, so adding it again changes nothing. */
export async function addMemory(tx: Sql, shelf: Shelf, given: Pick<Memory, "text" | "status" | "author" | "session">) {
  const text = plain(given.text);
  if (!text) throw new DrydockError("invalid", "The memory has no visible text. Write what should be remembered.");
  const id = digestOf([shelf, text]).slice(0, 16);
  const known = await memoriesOn(tx, [shelf]).where("id", "=", id).executeTakeFirst();
  if (known) return given.status === "kept" ? keepMemory(tx, shelf, known) : known;
  await requireRoom(tx, shelf, given);
  const memory: Memory = { ...given, id, scope: shelf.scope, text, created_at: Date.now() };
  const words = [...new Set(wordsOf(text))].join(" ");
  await tx
    .insertInto("memories")
    .values({ ...memory, ...shelf, words, position: randomInt(2 ** 48 - 1) })
    .onConflict((conflict) => conflict.column("id").doNothing())
    .execute();
  return memory;
}
