import type { RunnerEvent, ToolCall } from "../../protocol/events.ts";
import type { Model, ToolSchema } from "../models/model.ts";
import type { Conversation } from "./conversation.ts";
import { endsRunAs } from "./run-ended.ts";
import { stepForUser } from "./user-command.ts";

export interface AgentParts {
  model: Model;
  conversation: Conversation;
  /** `emit` folds an event into the conversation at once; `durable` waits until all so far are stored. */
  log: { emit(event: RunnerEvent): void; durable(): Promise<void> };
  tools: { schemas: readonly ToolSchema[]; run(calls: ToolCall[]): Promise<void> };
  system(): string;
  /** Each runs before every request. One may add a notice, or end the run by throwing `RunEnded`. */
  guards: (() => void | Promise<void>)[];
  signal: AbortSignal;
}

const CUT_OFF = "Your reply was cut off at the output limit. Go on from there, in smaller pieces.";

/** Alternates between the model and the tools until the model answers. All its state is in the log. */
export async function runAgent({
  model,
  conversation,
  log,
  tools,
  system,
  guards,
  signal,
}: AgentParts): Promise<string> {
  if (conversation.command) log.emit(stepForUser(conversation, conversation.command));
  for (;;) {
    if (conversation.openCalls.length) {
      await log.durable();
      await tools.run(conversation.openCalls);
    }
    if (conversation.answer !== undefined) return conversation.answer;

    signal.throwIfAborted();
    for (const guard of guards) await guard();

    const { messages, sawSeq } = conversation.request();
    const { truncated, ...reply } = await model
      .respond({ system: system(), messages, tools: tools.schemas, signal, onEvent: (event) => log.emit(event) })
      .catch(endsRunAs("model_error"));
    const calls = conversation.withUniqueIds(reply.tool_calls);
    log.emit({ type: "assistant_message", ...reply, tool_calls: calls, saw_seq: sawSeq });
    if (truncated && !calls.length && reply.text.trim()) log.emit({ type: "notice", text: CUT_OFF });
  }
}
