import { idOf, providerOf } from "../../protocol/models/names.ts";
import { estimate, estimateFixed } from "../agent/context/size.ts";
import { AttemptFailure, ModelError } from "./errors.ts";
import type { ModelRequest, SizedModel } from "./model.ts";

export type LocalServer = { base_url: string; api_key?: string };
type Entry = Record<string, unknown>;

const WAIT_MS = 1500;
const LOAD_MS = 120_000;
const MOST_MODELS = 200;
/** Code has fewer, so little that would fit is refused. */
const BYTES_PER_PROSE_TOKEN = 4;

/** Asks the server's own API, beside `/v1`. One that is not running, or is something else, has nothing to say. */
export async function ask(
  { base_url, api_key }: LocalServer,
  path: string,
  body?: object,
  signal = AbortSignal.timeout(WAIT_MS),
): Promise<Entry> {
  try {
    const reply = await fetch(base_url.replace(/(\/v1)?\/?$/, "") + path, {
      ...(body && { method: "POST", body: JSON.stringify(body) }),
      headers: { "content-type": "application/json", ...(api_key && { authorization: `Bearer ${api_key}` }) },
      redirect: "error",
      signal,
    });
    return Object(await reply.json());
  } catch {
    return {};
  }
}

export const entriesIn = (list: unknown): Entry[] =>
  Array.isArray(list) ? list.slice(0, MOST_MODELS).map(Object) : [];

/** Ollama tells the size only of a loaded model. The first request would wait for this anyway. */
export async function load(server: LocalServer, model: string, signal?: AbortSignal): Promise<void> {
  const waiting = new AbortController();
  const stop = () => waiting.abort();
  const timer = setTimeout(stop, LOAD_MS);
  signal?.addEventListener("abort", stop);
  await ask(server, "/api/generate", { model, stream: false }, waiting.signal);
  clearTimeout(timer);
  signal?.removeEventListener("abort", stop);
}

/** From the reply of `/api/ps`. */
export function loadedSize({ models }: Entry, id: string): number | undefined {
  const size = entriesIn(models).find(({ name }) => name === id || name === `${id}:latest`)?.context_length;
  return Number.isSafeInteger(size) && Number(size) > 0 ? Number(size) : undefined;
}

export const isOllama = (name: string, { base_url }: LocalServer) =>
  providerOf(name) === "ollama" || new URL(base_url).port === "11434";

function leastTokens({ system, tools, messages }: ModelRequest): number {
  const calls = messages.flatMap((message) => (message.role === "assistant" ? message.tool_calls : []));
  const texts = [system, JSON.stringify(tools), ...messages.map(({ text }) => text), ...calls.map((c) => c.arguments)];
  return Math.floor(texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0) / BYTES_PER_PROSE_TOKEN);
}

/** Ollama cuts a prompt that is too long, and answers as if it had read it all. This refuses one, as other servers do. */
export function refusingOverflow(model: SizedModel, server: LocalServer): SizedModel {
  const { name } = model;
  let size = model.contextTokens;
  return {
    ...model,
    get contextTokens() {
      return size;
    },
    async respond(request) {
      request.signal.throwIfAborted();
      // Nobody could fit this conversation to a size that was unknown, and a refusal only has it compacted.
      const isUnfitted = !size && request.messages.some(({ role }) => role === "assistant");
      if (!size) {
        await load(server, idOf(name), request.signal);
        size = loadedSize(await ask(server, "/api/ps"), idOf(name));
      }
      const tokens = isUnfitted ? estimateFixed(request) + estimate(request.messages) : leastTokens(request);
      if (!size || tokens < size) return model.respond(request);
      const why = `about ${tokens} tokens, and it holds ${size}; OLLAMA_CONTEXT_LENGTH raises that`;
      throw new ModelError(new AttemptFailure("context_overflow", why), { name, url: new URL(server.base_url) });
    },
  };
}
