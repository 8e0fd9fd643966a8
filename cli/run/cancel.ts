import type { Client } from "../../protocol/client.ts";
import type { Session } from "../../protocol/sessions.ts";
import { isActive } from "../../protocol/summary.ts";

/** Resolves once the run has ended, with whether there was one. */
export async function cancelAndWait(client: Client, { id: session, status, last_seq }: Session): Promise<boolean> {
  if (!isActive(status)) return false;
  await client.call("POST /v1/sessions/{session}/cancel", { session, body: {} });
  for await (const event of client.follow("GET /v1/sessions/{session}/stream", {
    session,
    query: { after: last_seq },
  })) {
    if (event.type === "run_finished") break;
  }
  return true;
}

/** For a run that would otherwise wait for files that never come. The reason becomes its error. */
export async function cancelBecause(client: Client, session: string, reason: string): Promise<void> {
  const body = { reason: reason.slice(0, 4000) };
  await client.call("POST /v1/sessions/{session}/cancel", { session, body }).catch(() => {});
}
