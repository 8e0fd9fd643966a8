import type { RunnerEvent } from "../../protocol/events.ts";
import { noUsage } from "../../protocol/summary.ts";
import type { Conversation } from "./conversation.ts";

/** Somebody is watching, and can interrupt. */
const TIMEOUT_SECONDS = 3600;

/** A user's command is logged as a step, so that it is judged, checkpointed, recovered and undone like any other. */
export function stepForUser(conversation: Conversation, { seq, text }: { seq: number; text: string }): RunnerEvent {
  const call = { id: "", name: "bash", arguments: JSON.stringify({ command: text, timeout_seconds: TIMEOUT_SECONDS }) };
  return {
    type: "assistant_message",
    for_user: true,
    saw_seq: seq,
    text: "",
    reasoning: "",
    tool_calls: conversation.withUniqueIds([call]),
    usage: noUsage,
  };
}
