import { NewWebhook, type Webhook } from "../../protocol/inbox.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { printList } from "../output/list.ts";
import { print, say } from "../output/print.ts";
import { localTime } from "../output/units.ts";
import { readHidden } from "../read-hidden.ts";
import { once } from "../run/once.ts";

export async function list(options: RemoteOption & { json?: boolean }): Promise<void> {
  const { webhooks } = await (await connect(options)).call("GET /v1/webhooks", {});
  printList<Webhook>(
    webhooks,
    options,
    {
      ID: ({ id }) => id,
      HOST: ({ host }) => host,
      FORMAT: ({ format }) => format,
      LAST: ({ last_at, last_problem }) => (last_at ? `${localTime(last_at)} ${last_problem ?? "delivered"}` : "-"),
    },
    "There are no webhooks. Add one with: agent webhooks add URL",
  );
}

export async function add(given: string | undefined, options: RemoteOption & { format?: Webhook["format"] }) {
  const url = (given ?? (await readHidden("The webhook's URL (not shown): "))).trim();
  if (!NewWebhook.safeParse({ url }).success) throw new UsageError("Give an https URL of up to 2,000 characters.");
  const format = options.format ?? (new URL(url).host === "hooks.slack.com" ? "slack" : "json");
  const client = await connect(options);
  const { id, secret } = await client.call("POST /v1/webhooks", { headers: once(), body: { url, format } });
  print(secret);
  say(`That is the signing secret, which is not shown again. Try the webhook with: agent webhooks test ${id}`);
}

export async function test(webhook: string, options: RemoteOption): Promise<void> {
  const { problem } = await (await connect(options)).call("POST /v1/webhooks/{webhook}/tests", { webhook });
  if (problem) throw new Error(`The message was not delivered. ${problem}`);
  say("Delivered.");
}

export async function rm(webhook: string, options: RemoteOption): Promise<void> {
  const client = await connect(options);
  const { webhooks } = await client.call("GET /v1/webhooks", {});
  if (!webhooks.some(({ id }) => id === webhook))
    throw new Error(`You have no webhook ${webhook}. See: agent webhooks`);
  await client.call("DELETE /v1/webhooks/{webhook}", { webhook });
  say(`Removed ${webhook}.`);
}
