import { randomUUID } from "node:crypto";
import {
  type ChatRequest,
  Rejection,
  startScriptedModel,
  type Turn,
  turnNumber,
} from "../../cli/demo/scripted-model.ts";

export { type ChatRequest, Rejection, type Turn };
export type ScriptedTurn = Turn | ((request: ChatRequest) => Turn | Promise<Turn>);

/** Refuses the histories that strict providers refuse. */
function checkHistory({ messages }: ChatRequest) {
  const unanswered = new Set<string | undefined>();
  const seen = new Set<string>();
  for (const { role, content, tool_calls = [], tool_call_id } of messages) {
    if (typeof content === "string" && !content.isWellFormed()) throw new Error("A message has a lone surrogate.");
    if (role === "tool") {
      if (!unanswered.delete(tool_call_id)) throw new Error(`The result for ${tool_call_id} follows no such call.`);
      continue;
    }
    if (unanswered.size > 0) break;
    if (role === "assistant" && !content && tool_calls.length === 0) throw new Error("An assistant message is empty.");
    for (const call of tool_calls) {
      if (!call.id || seen.has(call.id)) throw new Error(`The call id "${call.id}" is empty or used twice.`);
      JSON.parse(call.function.arguments);
      seen.add(call.id);
      unanswered.add(call.id);
    }
  }
  if (unanswered.size > 0) throw new Error(`These calls have no result: ${[...unanswered].join(", ")}.`);
}

/**
 * A strict provider that plays `turns`. The turn is chosen by the number of assistant messages in the request, so one
 * script serves many sessions and survives a takeover. An empty reply is never replayed, so its turn is played again.
 */
export async function scriptedModel(turns: ScriptedTurn[]) {
  const key = `sk-test-${randomUUID()}`;
  const requests: ChatRequest[] = [];
  const { url, close } = await startScriptedModel((request) => {
    if (request.headers.authorization !== `Bearer ${key}`) throw new Rejection(401, "Incorrect API key provided.");
    requests.push(request);
    checkHistory(request);
    const turn = turns[turnNumber(request)];
    if (!turn) throw new Error(`The script has only ${turns.length} turns.`);
    return typeof turn === "function" ? turn(request) : turn;
  });
  return {
    url,
    env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: key, AGENT_MODEL: "openai/scripted" },
    requests,
    /** The text of each tool result in a request, by default the latest. */
    toolResults: (request = requests.at(-1)) =>
      (request?.messages ?? []).filter(({ role }) => role === "tool").map(({ content }) => content as string),
    close,
  };
}
