import type { Client } from "../protocol/client.ts";
import type { Session } from "../protocol/sessions.ts";
import { UsageError } from "./exit.ts";

/** The session whose id starts with `prefix`; with no prefix, the newest. */
export async function findSession(client: Client, prefix: string | undefined): Promise<Session> {
  const query = { prefix: prefix?.toLowerCase(), limit: prefix ? 2 : 1 };
  const [session, other] = (await client.call("GET /v1/sessions", { query })).sessions;
  if (!session) {
    const missing = prefix
      ? `No session starts with ${prefix}. List them with \`agent sessions\`.`
      : "There are no sessions yet.";
    throw new Error(`${missing} A server's sessions are found only with --remote URL.`);
  }
  if (other) throw new UsageError(`Several sessions start with ${prefix}. Give more of the id.`);
  return session;
}
