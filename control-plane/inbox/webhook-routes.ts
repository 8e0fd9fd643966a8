import { randomUUID } from "node:crypto";
import { isIP } from "node:net";
import { DrydockError } from "../../protocol/errors.ts";
import { inboxLimits } from "../../protocol/inbox.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { hostOf } from "../../protocol/url-host.ts";
import type { Handlers } from "../api/handler.ts";
import { audit } from "../audit/record.ts";
import type { UserCaller } from "../identity/callers.ts";
import type { Plane } from "../plane.ts";
import { alone } from "../store/alone.ts";
import type { Sql } from "../store/database.ts";
import { refusalOf } from "./destination.ts";
import { newSecret, testMessage } from "./messages.ts";
import { send, WEBHOOK_SECRETS } from "./sender.ts";

/** A webhook carries all of its owner's projects, so a token for some of them must not reach it. */
function webhooksOf(sql: Sql, { name, confinedTo }: UserCaller) {
  if (confinedTo) throw new DrydockError("forbidden", "Webhooks need a token that is not confined to projects.");
  const own = sql.selectFrom("webhooks").where("owner", "=", name).orderBy("created_at");
  return own.select(["id", "host", "format", "last_at", "last_problem", "created_at"]);
}

export async function removeWebhook({ secrets }: Plane, tx: Sql, caller: UserCaller, webhook: string): Promise<void> {
  await tx.deleteFrom("webhook_deliveries").where("webhook", "=", webhook).execute();
  await tx.deleteFrom("webhooks").where("id", "=", webhook).execute();
  await secrets.dropOwn(tx, WEBHOOK_SECRETS, webhook);
  await audit(tx, caller, "webhook.remove", webhook);
}

export function webhookRoutes(plane: Plane) {
  const { database, secrets } = plane;
  const { sql } = database;
  return {
    "GET /v1/webhooks": async ({ caller }) => ({ webhooks: await webhooksOf(sql, caller).execute() }),

    async "POST /v1/webhooks"({ caller, body: { url, format }, header }) {
      const place = new URL(url);
      const allowed = await plane.webhookAddresses();
      // A name is judged at each delivery, by what it then leads to.
      const refusal = isIP(hostOf(place)) && refusalOf(hostOf(place), place.protocol === "https:", allowed);
      if (refusal) throw new DrydockError("invalid", `The webhook is refused. ${refusal}`);
      const id = digestOf([caller.name, url, header("idempotency-key") ?? randomUUID()]).slice(0, 16);
      const webhook = await alone(database, async (tx) => {
        const own = await webhooksOf(tx, caller).execute();
        const earlier = own.find((other) => other.id === id);
        if (earlier) return earlier;
        if (own.length >= inboxLimits.webhooksPerUser)
          throw new DrydockError("too_large", `You have ${own.length} webhooks already. Remove one.`);
        const made = { id, host: place.host, format, last_at: null, last_problem: null, created_at: Date.now() };
        await tx
          .insertInto("webhooks")
          .values({ ...made, owner: caller.name })
          .execute();
        await secrets.keepOwn(tx, caller, WEBHOOK_SECRETS, id, JSON.stringify({ url, secret: newSecret() }));
        await audit(tx, caller, "webhook.add", id, { host: made.host, format });
        return made;
      });
      return { ...webhook, secret: JSON.parse((await secrets.readOwn(WEBHOOK_SECRETS, id)) ?? "{}").secret };
    },

    async "POST /v1/webhooks/{webhook}/tests"({ caller, params: { webhook }, gone }) {
      const found = await webhooksOf(sql, caller).where("id", "=", webhook).executeTakeFirst();
      if (!found) throw new DrydockError("not_found", `You have no webhook ${webhook}. See \`agent webhooks\`.`);
      return { problem: await send(plane, webhook, `msg_${randomUUID()}`, testMessage(found.format), gone()) };
    },

    "DELETE /v1/webhooks/{webhook}": ({ caller, params: { webhook } }) =>
      sql.transaction().execute(async (tx) => {
        if (!(await webhooksOf(tx, caller).where("id", "=", webhook).executeTakeFirst())) return {};
        await removeWebhook(plane, tx, caller, webhook);
        return {};
      }),
  } satisfies Partial<Handlers>;
}
