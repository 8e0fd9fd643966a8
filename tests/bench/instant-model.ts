import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** A server's model is its operator's, so every run's model listens on one port, in the benchmark's own network namespace. */
export const MODEL_PORT = 18_080;

export type Workload = "echo" | "write";

const commandOf = (workload: Workload, step: number) =>
  workload === "echo" ? `echo step-${step}` : `echo step-${step} > out-${step}.txt && cat out-${step}.txt`;

/** Calls whichever tool the agent offers as its shell. */
function shellCall(offered: any[], command: string) {
  const tools = offered.flatMap(
    (tool) => tool.tools?.map((inner) => ({ ...inner, namespace: tool.name })) ?? tool.function ?? tool,
  );
  const { name, namespace, parameters } = tools.find((tool) =>
    ["bash", "exec_command", "shell_command"].includes(tool.name),
  );
  const args = { ["cmd" in parameters.properties ? "cmd" : "command"]: command };
  if (parameters.required?.includes("description")) args.description = "One step";
  return { name, namespace, arguments: JSON.stringify(args) };
}

function chatStream(id: string, call?: object) {
  const delta = call ? { tool_calls: [{ index: 0, id, type: "function", function: call }] } : { content: "Done." };
  const chunks = [
    { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
    {
      choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }],
      usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 },
    },
  ];
  const frames = chunks.map((chunk) =>
    JSON.stringify({ id, object: "chat.completion.chunk", created: 0, model: "scripted", ...chunk }),
  );
  return [...frames, "[DONE]"].map((data) => `data: ${data}\n\n`).join("");
}

function responsesStream(id: string, call?: object) {
  const item = call
    ? { type: "function_call", id: `item_${id}`, call_id: id, ...call }
    : { type: "message", id: `item_${id}`, role: "assistant", content: [{ type: "output_text", text: "Done." }] };
  const usage = { input_tokens: 10, output_tokens: 5, total_tokens: 15 };
  return [
    { type: "response.created", response: { id } },
    { type: "response.output_item.added", output_index: 0, item },
    { type: "response.output_item.done", output_index: 0, item },
    { type: "response.completed", response: { id, status: "completed", output: [item], usage } },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join("");
}

function printed(items: any[], step: number) {
  const result = items.findLast(
    (item) => item.tool_call_id === `call_${step}` || (item.output && item.call_id === `call_${step}`),
  );
  const output = result?.output ?? result?.content ?? "";
  return typeof output === "string" ? output : output.map(({ text }) => text).join("\n");
}

/**
 * A model that answers at once, over Chat Completions or Responses. It asks for one shell command a turn and checks
 * each result. A step is the time from the end of one reply to the arrival of the next request.
 */
export async function instantModel(workload: Workload, steps: number, afterStep?: (step: number) => Promise<void>) {
  const seen = { firstRequestAt: 0, steps: [] as number[], failure: "" };
  let repliedAt = 0;
  let turn = 0;
  const server = createServer({ noDelay: true }, async (request, response) => {
    const arrivedAt = performance.now();
    if (request.method !== "POST") return response.writeHead(404).end();
    const body: any = await json(request);
    const items = body.messages ?? body.input;
    const tools = [body, ...items].flatMap((holder) => holder.tools ?? []);
    const stream = body.messages ? chatStream : responsesStream;
    response.setHeader("content-type", "text/event-stream");
    // A request with no tools asks for a title, and is no step.
    if (!tools.length) return response.end(stream("title"));

    if (turn === 0) seen.firstRequestAt = arrivedAt;
    else seen.steps.push(arrivedAt - repliedAt);
    if (turn > 0 && !printed(items, turn).split(/\r?\n/).includes(`step-${turn}`))
      seen.failure ||= `Step ${turn} printed: ${printed(items, turn)}`;
    if (afterStep) await afterStep(turn);
    turn += 1;
    response.end(
      stream(`call_${turn}`, turn > steps || seen.failure ? undefined : shellCall(tools, commandOf(workload, turn))),
    );
    repliedAt = performance.now();
  });
  await once(server.listen(MODEL_PORT, "127.0.0.1"), "listening");
  return { seen, url: `http://127.0.0.1:${MODEL_PORT}/v1`, close: () => server.close().closeAllConnections() };
}
