import { isKind, messageOf } from "../../protocol/errors.ts";
import { storableText } from "../../protocol/storage.ts";
import { Alarm } from "../alarm.ts";
import { callerNamed } from "../identity/callers.ts";
import { holdsRole } from "../identity/rights.ts";
import type { Plane } from "../plane.ts";
import type { Tables } from "../store/tables.ts";
import { ANSWER_MS } from "./destination.ts";
import { messageFor, signedHeaders } from "./messages.ts";
import { describeItem } from "./routes.ts";

type Delivery = Tables["webhook_deliveries"];

/** The scope, among the stored secrets, of each webhook's URL and signing secret. */
export const WEBHOOK_SECRETS = ":webhooks";
/** After the last of these, a delivery is given up. */
const WAITS_SECONDS = [1, 30, 300, 1800, 7200, 18_000, 36_000];
const AT_ONCE = 32;

/** Sends one message, and records how it went. Gives the problem, which never quotes the URL or the reply. */
export async function send(plane: Plane, webhook: string, id: string, body: string, closing: AbortSignal) {
  const patience = AbortSignal.timeout(ANSWER_MS);
  const attempt = async () => {
    const { url, secret } = JSON.parse((await plane.secrets.readOwn(WEBHOOK_SECRETS, webhook)) ?? "{}");
    const { post } = await import("./request.ts");
    const status = await post({
      url: new URL(url),
      headers: signedHeaders(secret, id, Date.now(), body),
      body,
      allowed: await plane.webhookAddresses(),
      ca: plane.operators.server.ca,
      signal: AbortSignal.any([patience, closing]),
    });
    return status >= 200 && status < 300 ? null : `It answered ${status}.`;
  };
  const last_problem = await attempt().catch((error) =>
    patience.aborted ? `It gave no answer in ${ANSWER_MS / 1000} s.` : storableText(messageOf(error) || error.code),
  );
  if (last_problem) closing.throwIfAborted();
  const row = plane.database.sql.updateTable("webhooks").where("id", "=", webhook);
  await row.set({ last_at: Date.now(), last_problem }).execute();
  return last_problem;
}

export async function nextDelivery({ database }: Plane): Promise<number | undefined> {
  const soonest = database.sql.selectFrom("webhook_deliveries").select("due_at").orderBy("due_at").limit(1);
  return (await soonest.executeTakeFirst())?.due_at;
}

/** Empties `webhook_deliveries`. A row is taken by moving its time on, so one whose replica died comes due again. */
export class WebhookSender {
  private readonly alarm: Alarm;
  private readonly closing = new AbortController();
  private readonly sending = new Set<Promise<void>>();

  constructor(private readonly plane: Plane) {
    const alarm = new Alarm("webhooks", plane.log, () => this.sendDue());
    const { signals } = plane.database;
    signals.on("news", ({ posted }) => posted && alarm.ring());
    signals.on("changed", (topic) => topic === "webhooks" && alarm.ring());
    signals.on("reconnected", () => alarm.ring());
    this.alarm = alarm;
    alarm.ring();
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.alarm.close();
    await Promise.all(this.sending);
  }

  private async sendDue(): Promise<number | undefined> {
    const { database, log } = this.plane;
    const due = database.sql.selectFrom("webhook_deliveries").selectAll().where("due_at", "<=", Date.now());
    const room = AT_ONCE - this.sending.size;
    for (const delivery of await due.orderBy("due_at").limit(room).execute()) {
      const taken = { ...delivery, attempts: delivery.attempts + 1, due_at: Date.now() + 3 * ANSWER_MS };
      const row = database.sql.updateTable("webhook_deliveries").where((eb) => eb.and(delivery));
      if (!(await row.set(taken).executeTakeFirstOrThrow()).numUpdatedRows) continue;
      const work = this.deliver(taken)
        .catch((error) => {
          if (!this.alarm.closed) log.warn({ cause: messageOf(error) }, "a webhook was put off");
        })
        .finally(() => {
          this.sending.delete(work);
          this.alarm.ring();
        });
      this.sending.add(work);
    }
    return this.sending.size < AT_ONCE ? nextDelivery(this.plane) : undefined;
  }

  private async deliver(delivery: Delivery): Promise<void> {
    const { sql } = this.plane.database;
    const { webhook, item, attempts } = delivery;
    const body = attempts <= WAITS_SECONDS.length + 1 && (await this.bodyOf(delivery));
    const problem = body && (await send(this.plane, webhook, `msg_${item}`, body, this.closing.signal));
    const wait = problem && WAITS_SECONDS[attempts - 1];
    const rest = wait
      ? sql
          .updateTable("webhook_deliveries")
          .set({ due_at: Date.now() + wait * 1000 })
          .where((eb) => eb.and(delivery))
      : sql.deleteFrom("webhook_deliveries").where((eb) => eb.and({ webhook, item }));
    await rest.execute();
  }

  /** Undefined if the item is gone, or its owner may no longer read it. */
  private async bodyOf({ webhook, item }: Delivery): Promise<string | undefined> {
    const { sql } = this.plane.database;
    const hook = await sql.selectFrom("webhooks").select("format").where("id", "=", webhook).executeTakeFirst();
    const row = await sql.selectFrom("inbox").selectAll().where("id", "=", item).executeTakeFirst();
    if (!hook || !row) return undefined;
    const owner = await callerNamed(sql, row.owner, `webhook:${webhook}`, null).catch((error) => {
      if (!isKind(error, "forbidden")) throw error;
    });
    return owner && holdsRole(owner, row.project, "viewer") ? messageFor(hook.format, describeItem(row)) : undefined;
  }
}
