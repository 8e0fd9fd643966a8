import type { Client } from "../../protocol/client.ts";
import type { Session } from "../../protocol/sessions.ts";
import type { Tree } from "../tree/locate.ts";

const LISTED = 500;

/** The newest sessions, last used first. */
export async function recentSessions(client: Client): Promise<Session[]> {
  const { sessions } = await client.call("GET /v1/sessions", { query: { limit: LISTED } });
  return sessions.sort((a, b) => b.updated_at - a.updated_at);
}

export const beganIn = ({ workspace }: Session, { source }: Tree) =>
  workspace.kind === "tree" && workspace.key === source.key;

export const sessionsIn = async (client: Client, tree: Tree) =>
  (await recentSessions(client)).filter((session) => beganIn(session, tree));
