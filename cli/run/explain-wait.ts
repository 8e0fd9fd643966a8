import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../protocol/client.ts";

const QUIET_MS = 5000;
const WAITING =
  "Waiting for a runner: none is free, or a quota is reached. The server's admin can see which with `agent runners`.";

/** A queued run has no events, so a server with no runner would look like a command that hangs. */
export function explainWait(client: Client, session: string, signal: AbortSignal, tell: (text: string) => void): void {
  sleep(QUIET_MS, undefined, { signal })
    .then(() => client.call("GET /v1/sessions/{session}", { session, signal }))
    .then(({ status }) => status === "queued" && tell(WAITING))
    // The run has ended, or its own stream reports the failure.
    .catch(() => {});
}
