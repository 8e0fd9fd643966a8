import { connect } from "../connect.ts";
import { findSession } from "../find-session.ts";
import { print, printJson, say } from "../output/print.ts";
import type { TaskOptions } from "../run/task.ts";
import { forkSession } from "../timeline/fork.ts";
import exec from "./exec.ts";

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
