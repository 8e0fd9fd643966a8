import { randomUUID } from "node:crypto";
import { isActive } from "../../protocol/summary.ts";
import { connect } from "../connect.ts";
import { findSession } from "../find-session.ts";
import { print, printJson, say } from "../output/print.ts";
import type { TaskOptions } from "../run/task.ts";
import { readTimelineAt } from "../timeline/read.ts";
import exec from "./exec.ts";

export default async function fork(prefix: string, words: string[], options: TaskOptions & { at?: string }) {
  const { at, json, remote } = options;
  const client = await connect(options);
  const parent = await findSession(client, prefix);
  if (at !== undefined && isActive(parent.status)) await readTimelineAt(client, parent, at);
  const { session_id } = await client.call("POST /v1/sessions/{session}/forks", {
    session: parent.id,
    headers: { "idempotency-key": randomUUID() },
    body: { at },
  });
  if (words.length) {
    if (!json) say(`Forked ${parent.id} as ${session_id}.`);
    return exec(words, { ...options, session: session_id });
  }
  if (json) return printJson({ type: "fork", session_id, parent: parent.id });
  print(session_id);
  say(`Give it a task with: agent exec${remote ? ` --remote ${remote}` : ""} --session ${session_id} "a task"`);
}
