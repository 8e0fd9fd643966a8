import { randomUUID } from "node:crypto";
import type { Client } from "../../protocol/client.ts";
import type { Session } from "../../protocol/sessions.ts";
import { isActive } from "../../protocol/summary.ts";
import { connect } from "../connect.ts";
import { findSession } from "../find-session.ts";
import { print, printJson, say } from "../output/print.ts";
import type { TaskOptions } from "../run/task.ts";
import { readTimelineAt } from "../timeline/read.ts";
import exec from "./exec.ts";

/** Gives the fork's id. */
export async function forkSession(client: Client, parent: Session, at: string | undefined): Promise<string> {
  if (at !== undefined && isActive(parent.status)) await readTimelineAt(client, parent, at);
  const call = { session: parent.id, headers: { "idempotency-key": randomUUID() }, body: { at } };
  return (await client.call("POST /v1/sessions/{session}/forks", call)).session_id;
}

export default async function fork(prefix: string, words: string[], options: TaskOptions & { at?: string }) {
  const { at, json, remote } = options;
  const client = await connect(options);
  const parent = await findSession(client, prefix);
  const session_id = await forkSession(client, parent, at);
  if (words.length) {
    if (!json) say(`Forked ${parent.id} as ${session_id}.`);
    return exec(words, { ...options, session: session_id });
  }
  if (json) return printJson({ type: "fork", session_id, parent: parent.id });
  print(session_id);
  say(`Give it a task with: agent exec${remote ? ` --remote ${remote}` : ""} --session ${session_id} "a task"`);
}
