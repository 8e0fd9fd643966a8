import { noUsage } from "../../protocol/summary.ts";
import { Compactor } from "../../runner/agent/context/compactor.ts";
import { runAgent } from "../../runner/agent/loop.ts";
import { SessionState } from "../../runner/jobs/session-state.ts";

export const reply = (text: string, tool_calls: any[] = []) => ({ text, reasoning: "", tool_calls, usage: noUsage });

/** A model that always says the same. */
export function fake(text: string): any {
  const asked: any[] = [];
  return { asked, respond: async (request) => asked.push(request) && reply(text) };
}

export type Session = ReturnType<typeof session>;

/** One runner's loop and folds, going on from `earlier`, with no sandbox and no server. */
export function session(earlier: any[], main = fake("Hello."), small = fake("Notes.")) {
  const state = new SessionState();
  const log = [...earlier];
  for (const event of log) state.apply(event);
  const emit = (event: any) => state.apply(log[log.push(structuredClone({ ...event, seq: log.length + 1 })) - 1]);
  const model = new Compactor({ work: state, model: main, summariser: () => small, emit });
  const tools = {
    schemas: [{ name: "read", description: "Reads.", parameters: { type: "object" } }],
    async run(calls) {
      for (const { id } of calls) emit({ type: "tool_result", call_id: id, output: "A line of text.\n".repeat(80) });
    },
  };
  function say(text: string, more = {}) {
    emit({ type: "prompt", text, settings: {}, ...more });
    const { signal } = new AbortController();
    const parts = { model, tools, signal, conversation: state.conversation, guards: [], system: () => "Be brief." };
    return runAgent({ ...parts, log: { emit, durable: async () => {} } });
  }
  return { state, log, emit, say };
}
