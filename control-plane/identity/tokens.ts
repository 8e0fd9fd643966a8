import { randomBytes } from "node:crypto";
import type { z } from "zod";
import { DrydockError } from "../../protocol/errors.ts";
import { DAY_MS } from "../../protocol/limits.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import { storableText } from "../../protocol/storage.ts";
import type { IssuedToken, Token } from "../../protocol/team.ts";
import { releaseLease } from "../jobs/lifecycle.ts";
import type { Plane } from "../plane.ts";
import type { Draft } from "../sessions/draft.ts";
import type { SessionRecord } from "../sessions/record.ts";
import type { Sql } from "../store/database.ts";
import type { Tables } from "../store/tables.ts";

const MOST_TOKENS_PER_USER = 1000;
/** Until then an expired token is refused as expired rather than as unknown. */
const KEPT_AFTER_EXPIRY_MS = 30 * DAY_MS;

export const describeToken = (row: Tables["tokens"]): Token => ({
  id: row.id,
  label: row.label,
  kind: row.kind,
  user: row.owner,
  projects: JSON.parse(row.projects),
  read_only: Boolean(row.read_only),
  created_at: row.created_at,
  expires_at: row.expires_at,
});

export async function issueToken(
  tx: Sql,
  asked: Omit<Token, "id" | "created_at">,
): Promise<z.infer<typeof IssuedToken>> {
  const now = Date.now();
  await tx
    .deleteFrom("tokens")
    .where("owner", "=", asked.user)
    .where("expires_at", "<", now - KEPT_AFTER_EXPIRY_MS)
    .execute();
  const held = tx.selectFrom("tokens").select("id").where("owner", "=", asked.user).where("expires_at", ">", now);
  if ((await held.execute()).length >= MOST_TOKENS_PER_USER) {
    const message = `${asked.user} has ${MOST_TOKENS_PER_USER} tokens, which is the limit. Revoke some with \`agent tokens revoke\`.`;
    throw new DrydockError("conflict", message);
  }
  // The prefix lets a secret scanner recognise one.
  const token = `drydock_${randomBytes(32).toString("base64url")}`;
  const row: Tables["tokens"] = {
    id: randomBytes(6).toString("hex"),
    hash: sha256Of(token),
    kind: asked.kind,
    owner: asked.user,
    label: storableText(asked.label),
    projects: JSON.stringify(asked.projects),
    read_only: asked.read_only ? 1 : 0,
    created_at: now,
    expires_at: asked.expires_at,
  };
  await tx.insertInto("tokens").values(row).execute();
  return { ...describeToken(row), token };
}

/** The sessions leased by runners that came in with these tokens. Exclude replicas first, so that no claim adds one. */
export const leasedWith = (tx: Sql, tokens: string[]) =>
  tx
    .selectFrom("sessions")
    .select("id")
    .where("job", "=", "leased")
    .where("runner", "in", tx.selectFrom("runners").select("id").where("token", "in", tokens));

/**
 * Deletes tokens and ends what they hold open. Their runners' jobs go back to the queue, or heartbeats would renew
 * them for ever. `drafts` are locked, and include every session of `leasedWith`.
 */
export async function endTokens({ database }: Plane, tx: Sql, tokens: string[], drafts: Draft[]): Promise<void> {
  await tx.deleteFrom("tokens").where("id", "in", tokens).execute();
  const runners = await tx.deleteFrom("runners").where("token", "in", tokens).returning("id").execute();
  const ended = new Set<SessionRecord["runner"]>(runners.map(({ id }) => id));
  for (const draft of drafts) {
    const { job, runner, epoch } = draft.session;
    if (job === "leased" && ended.has(runner)) releaseLease(draft, epoch);
  }
  for (const id of tokens) await database.announce(tx, `token ${id}`);
}
