import { audit } from "../audit/record.ts";
import { removeWebhook } from "../inbox/webhook-routes.ts";
import type { Plane } from "../plane.ts";
import type { Sql } from "../store/database.ts";
import type { UserCaller } from "./callers.ts";

type Made = Record<"tokens" | "schedules" | "webhooks", string[]>;

const KINDS = new Map<string, keyof Made>([
  ["token.create", "tokens"],
  ["schedule.add", "schedules"],
  ["webhook.add", "webhooks"],
]);

/**
 * What was made with a token, or with the tokens that it made, and so could keep its thief inside. The audit log is
 * read because it still links a chain whose middle token has gone.
 */
async function madeWith(tx: Sql, token: string): Promise<Made> {
  const made: Made = { tokens: [], schedules: [], webhooks: [] };
  const byMaker = new Map<string | null, { action: string; target: string }[]>();
  const entries = tx.selectFrom("audit").select(["token", "action", "target"]);
  for (const entry of await entries.where("action", "in", [...KINDS.keys()]).execute()) {
    const others = byMaker.get(entry.token) ?? [];
    others.push(entry);
    byMaker.set(entry.token, others);
  }
  const makers = new Set([token]);
  for (const maker of makers) {
    for (const { action, target } of byMaker.get(maker) ?? []) {
      const kind = KINDS.get(action);
      if (kind) made[kind].push(target);
      if (kind === "tokens") makers.add(target);
    }
  }
  return made;
}

/** Pauses the schedules and removes the webhooks that came of a token. The tokens that came of it are the caller's to end. */
export async function stopMadeWith(plane: Plane, tx: Sql, caller: UserCaller, token: string): Promise<Made> {
  const made = await madeWith(tx, token);
  // Each table is read whole, since what has gone may be more than one statement can name.
  const among = <Row extends { id: string }>(ids: string[], rows: Row[]) => {
    const wanted = new Set(ids);
    return rows.filter(({ id }) => wanted.has(id));
  };
  const running = tx.selectFrom("schedules").select(["id", "project"]).where("paused", "=", 0);
  const schedules = among(made.schedules, await running.execute());
  for (const { id, project } of schedules) {
    await tx
      .updateTable("schedules")
      .set((eb) => ({ paused: 1, due_at: null, version: eb("version", "+", 1) }))
      .where("id", "=", id)
      .execute();
    await audit(tx, caller, "schedule.pause", id, { project });
  }
  const webhooks = among(made.webhooks, await tx.selectFrom("webhooks").select("id").execute());
  for (const { id } of webhooks) await removeWebhook(plane, tx, caller, id);
  const tokens = among(made.tokens, await tx.selectFrom("tokens").select("id").execute());
  const ids = (rows: { id: string }[]) => rows.map(({ id }) => id);
  return { tokens: ids(tokens), schedules: ids(schedules), webhooks: ids(webhooks) };
}
