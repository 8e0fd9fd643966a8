import { messageOf } from "../../protocol/errors.ts";
import { loadConfig } from "../config/load.ts";
import { connect } from "../connect.ts";
import { agentHome } from "../home.ts";
import { print, printJson, say } from "../output/print.ts";
import { naming } from "../remote/naming.ts";
import { cancelBecause } from "../run/cancel.ts";
import { catchInterrupts } from "../run/interrupts.ts";
import { submit } from "../run/submit.ts";
import { type TaskOptions, treeFor } from "../run/task.ts";
import { sendTree } from "../tree/send.ts";
import { readTask } from "./exec.ts";

export default async function submitTask(words: string[], options: TaskOptions): Promise<void> {
  const prompt = await readTask(words, options);
  const home = agentHome();
  const [client, directory] = await Promise.all([connect(options), treeFor(options)]);
  const config = await loadConfig(home, directory?.root, options);
  const interrupts = catchInterrupts();
  const { sessionId, seq, tree } = await submit(prompt, {
    client,
    config,
    tree: directory,
    options: { ...options, inbox: true },
  });
  try {
    if (tree) await sendTree({ client, sessionId, tree, home, include: config.include ?? [] });
    interrupts.signal.throwIfAborted();
  } catch (error) {
    await cancelBecause(client, sessionId, messageOf(error));
    throw error;
  } finally {
    interrupts.release();
  }
  if (options.json) return printJson({ type: "submitted", session_id: sessionId, seq });
  print(sessionId);
  const named = naming(options.remote, sessionId);
  say(`Watch it with: agent logs --follow ${named}\nGet the changes with: agent pull ${named}`);
}
