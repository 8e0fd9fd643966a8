import { randomBytes } from "node:crypto";
import { serialize, storableText } from "../../protocol/storage.ts";
import type { Caller } from "../identity/callers.ts";
import type { Sql } from "../store/database.ts";

/** The server itself acts when nobody asked, as when it deletes what has expired. */
export type Actor = Caller | { kind: "server" } | { kind: "user"; name: string; token: { id: string } };

/** Like `secret.set`: what was acted on, then what was done to it. */
type Action = `${string}.${string}`;

/** Never a secret. An entry with a `project` is shown to that project's admins too. */
export interface Details {
  project?: string | null;
  [name: string]: unknown;
}

const REPLICA = randomBytes(4).toString("hex");
let lastMicros = 0;

/** Ids sort by time, and by order of writing within one replica. */
function nextId(at: number): string {
  lastMicros = Math.max(lastMicros + 1, at * 1000);
  return `${lastMicros.toString(16).padStart(14, "0")}${REPLICA}`;
}

/** A user's name has no colon, so it cannot pass for another kind of actor. */
export function nameOf(actor: Actor): string {
  if (actor.kind === "user") return actor.name;
  if (actor.kind === "job") return `job:${actor.claims.sub}`;
  return actor.kind === "runner" ? `runner:${actor.token.id}` : `:${actor.kind}`;
}

/** The statement that `audit` runs, for a transaction that sends its last writes together. */
export function auditWrite(tx: Sql, actor: Actor, action: Action, target: string, details: Details = {}) {
  const { project = null, ...rest } = details;
  const at = Date.now();
  return tx.insertInto("audit").values({
    id: nextId(at),
    at,
    actor: nameOf(actor),
    token: "token" in actor ? actor.token.id : null,
    action,
    target: storableText(target),
    project,
    details: serialize(rest),
  });
}

/** Call it in the transaction that does the deed, so that neither is stored without the other. */
export async function audit(...entry: Parameters<typeof auditWrite>): Promise<void> {
  await auditWrite(...entry).execute();
}
