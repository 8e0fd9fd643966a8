import type { Client } from "../../protocol/client.ts";
import type { Session } from "../../protocol/sessions.ts";
import { isActive } from "../../protocol/summary.ts";
import { once } from "../run/once.ts";
import { readTimelineAt } from "./read.ts";

/** Gives the fork's id. */
export async function forkSession(client: Client, parent: Session, at: string | undefined): Promise<string> {
  if (at !== undefined && isActive(parent.status)) await readTimelineAt(client, parent, at);
  const call = { session: parent.id, headers: once(), body: { at } };
  return (await client.call("POST /v1/sessions/{session}/forks", call)).session_id;
}
