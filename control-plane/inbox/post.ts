import { describeAsked } from "../../protocol/approvals.ts";
import type { EventType, StoredEvent } from "../../protocol/events.ts";
import { inboxLimits } from "../../protocol/inbox.ts";
import { DAY_MS } from "../../protocol/limits.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { storableText } from "../../protocol/storage.ts";
import type { Draft } from "../sessions/draft.ts";
import type { Database, Sql, Write } from "../store/database.ts";
import type { Tables } from "../store/tables.ts";

type Item = Tables["inbox"];

const POSTED: readonly EventType[] = ["approval_requested", "run_finished"];
const READ: readonly EventType[] = [...POSTED, "approval_resolved", "approval_withdrawn"];
/** An item with no session has nothing else to take it along. */
const SKIPS_KEPT_MS = 30 * DAY_MS;

const idOf = (...parts: unknown[]) => digestOf(parts).slice(0, 16);

function shortened(text: string): string {
  const most = inboxLimits.textCharacters;
  return storableText(text.length > most ? `${text.slice(0, most - 1).replace(/[\ud800-\udbff]$/, "")}…` : text);
}

/** The item, and a delivery of it for each of its owner's webhooks. */
const posting = (tx: Sql, item: Item): Write[] => [
  tx
    .insertInto("inbox")
    .values(item)
    .onConflict((conflict) => conflict.doNothing()),
  tx
    .insertInto("webhook_deliveries")
    .columns(["webhook", "item"])
    .expression(
      tx
        .selectFrom("webhooks")
        .select((eb) => ["id", eb.cast(eb.val(item.id), "text").as("item")])
        .where("owner", "=", item.owner),
    )
    .onConflict((conflict) => conflict.doNothing()),
];

export const postsToInbox = ({ session, rows }: Draft) =>
  session.state.inbox !== undefined && rows.some(({ type }) => POSTED.includes(type));

/**
 * What a commit does to the inbox, which for a plain step is nothing. PostgreSQL runs a commit's writes as one
 * statement, in which none sees another, so a question that is asked and settled here is never written.
 */
export function inboxWrites({ tx, session, rows }: Draft): Write[] {
  const { id: session_id, owner, project, title, state } = session;
  if (!state.inbox) return [];
  const about = { session_id, owner, project, title, schedule: state.inbox.schedule ?? null, read: 0 } as const;
  const asked = new Map<string, Item>();
  const results: Item[] = [];
  const settled: string[] = [];
  let hasEnded = false;
  for (const { json } of rows.filter(({ type }) => READ.includes(type))) {
    const event: StoredEvent = JSON.parse(json);
    if (event.type === "run_finished") {
      const text = shortened(event.error || event.final_text);
      const id = idOf(session_id, event.seq);
      // A shell that somebody opens ends as a run too, with nothing to tell.
      if (text || event.status !== "finished")
        results.push({ ...about, id, kind: event.status, approval_id: null, text, at: event.at });
      hasEnded = true;
      asked.clear();
    } else if (event.type === "approval_requested") {
      const id = idOf(session_id, event.approval_id);
      const approval_id = storableText(event.approval_id);
      asked.set(id, {
        ...about,
        id,
        kind: "approval",
        approval_id,
        text: shortened(describeAsked(event.subject)),
        at: event.at,
      });
    } else if (event.type === "approval_resolved" || event.type === "approval_withdrawn") {
      settled.push(idOf(session_id, event.approval_id));
    }
  }
  for (const id of settled) asked.delete(id);
  const posts = [...results, ...asked.values()].flatMap((item) => posting(tx, item));
  if (!hasEnded && settled.length === 0) return posts;
  const waiting = tx.deleteFrom("inbox").where((eb) => eb.and({ session_id, kind: "approval" }));
  return [hasEnded ? waiting : waiting.where("id", "in", settled), ...posts];
}

/** Says why a schedule started nothing, unless that was said before under this `key`. */
export async function postSkip(database: Database, tx: Sql, schedule: Tables["schedules"], key: string, why: string) {
  const { owner, project, title, name } = schedule;
  const at = Date.now();
  const skips = tx.deleteFrom("inbox").where((eb) => eb.and({ owner, kind: "skipped" }));
  await skips.where("at", "<", at - SKIPS_KEPT_MS).execute();
  const id = idOf(key);
  if (await tx.selectFrom("inbox").select("id").where("id", "=", id).executeTakeFirst()) return;
  const about = { id, owner, project, title, at, schedule: name, session_id: null, approval_id: null };
  for (const write of posting(tx, { ...about, kind: "skipped", text: shortened(why), read: 0 }))
    await tx.executeQuery(write.compile());
  await database.announce(tx, "webhooks");
}
