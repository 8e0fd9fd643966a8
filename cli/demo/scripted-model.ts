import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { messageOf } from "../../protocol/errors.ts";

export interface Turn {
  text?: string;
  reasoning?: string;
  /** Arguments given as a string are sent as they are, valid or not. */
  calls?: { name: string; arguments: object | string }[];
}

interface ChatMessage {
  role: "system" | "user" | "assistant" | "tool";
  content: string | { type: string; text?: string; image_url?: { url: string } }[] | null;
  reasoning_content?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

export interface ChatRequest {
  model: string;
  messages: ChatMessage[];
  tools?: { function: { name: string; description: string; parameters: object } }[];
  headers: IncomingHttpHeaders;
}

/** Thrown by a script to answer with an HTTP error. Any other error is answered with 400. */
export class Rejection extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** How many replies the conversation already holds. */
export const turnNumber = ({ messages }: ChatRequest) => messages.filter(({ role }) => role === "assistant").length;

/** No usage is reported, since no tokens were spent. */
function streamOf({ text, reasoning, calls = [] }: Turn, request: ChatRequest): string {
  const tool_calls = calls.map(({ name, arguments: given }, index) => ({
    index,
    id: `call_${turnNumber(request)}_${index}`,
    type: "function",
    function: { name, arguments: typeof given === "string" ? given : JSON.stringify(given) },
  }));
  const choices = [
    { delta: { role: "assistant", reasoning_content: reasoning } },
    { delta: { content: text, ...(calls.length > 0 && { tool_calls }) } },
    { delta: {}, finish_reason: calls.length > 0 ? "tool_calls" : "stop" },
  ];
  const chunks = choices.map((choice) =>
    JSON.stringify({ object: "chat.completion.chunk", model: request.model, choices: [{ index: 0, ...choice }] }),
  );
  return [...chunks, "[DONE]"].map((data) => `data: ${data}\n\n`).join("");
}

/** A Chat Completions server on loopback, whose replies come from `next`. `url` is its base URL. */
export async function startScriptedModel(next: (request: ChatRequest) => Turn | Promise<Turn>) {
  const server = createServer({ keepAliveTimeout: 60_000 }, async (incoming, response) => {
    try {
      if (incoming.url !== "/v1/chat/completions") throw new Rejection(404, "Only /v1/chat/completions is served.");
      const request = { ...((await json(incoming)) as ChatRequest), headers: incoming.headers };
      const stream = streamOf(await next(request), request);
      response.writeHead(200, { "content-type": "text/event-stream" }).end(stream);
    } catch (error) {
      response.writeHead(error instanceof Rejection ? error.status : 400, { "content-type": "application/json" });
      response.end(JSON.stringify({ error: { message: messageOf(error) } }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () =>
      new Promise<void>((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
