import OpenAI, { APIConnectionError } from "openai";
import type { ModelEndpoint } from "../../../protocol/settings.ts";
import type { Adapter } from "../adapter.ts";
import { networkFailure } from "../classify.ts";
import { AttemptFailure } from "../errors.ts";
import { readEvents } from "../events.ts";
import { LONGEST_TIMER_MS, modelFetch } from "../transport.ts";
import { ReplyBuilder } from "./reply.ts";
import { encodeRequest } from "./request.ts";

/** The SDK, with every setting that it would take from the runner's OPENAI_* variables taken from the endpoint. */
class EndpointClient extends OpenAI {
  constructor(endpoint: ModelEndpoint) {
    const url = new URL(endpoint.base_url);
    super({
      baseURL: url.origin + url.pathname,
      defaultQuery: Object.fromEntries(url.searchParams),
      apiKey: endpoint.api_key || "unused",
      adminAPIKey: null,
      organization: null,
      project: null,
      logLevel: "off",
      maxRetries: 0,
      timeout: LONGEST_TIMER_MS,
      // The SDK replaces any error that mentions a timeout, so the failure travels inside one that does not.
      fetch: keepFailure(modelFetch(endpoint)),
    });
    // No option turns OPENAI_CUSTOM_HEADERS off: the constructor merges it into these.
    this._options.defaultHeaders = {
      accept: "text/event-stream",
      "content-type": "application/json",
      ...(!endpoint.api_key && { authorization: null }),
    };
  }
}

class Carrier extends Error {
  constructor(readonly failure: unknown) {
    super("The request failed.");
  }
}

const keepFailure =
  (send: typeof fetch): typeof fetch =>
  (address, init) =>
    send(address, init).catch((failure) => Promise.reject(new Carrier(failure)));

function rethrowFailure(error: unknown): never {
  if (!(error instanceof APIConnectionError && error.cause instanceof Carrier)) throw error;
  const { failure } = error.cause;
  throw failure instanceof AttemptFailure ? failure : networkFailure(failure);
}

/** OpenAI's reasoning models refuse the older field, and many other servers ignore the newer one. */
const usualOutputField = ({ base_url }: ModelEndpoint) =>
  /\.(openai|azure)\.com$/.test(new URL(base_url).hostname) ? "max_completion_tokens" : "max_tokens";

/** Streaming Chat Completions, as OpenAI and the servers that imitate it speak them. */
export const chatCompletions: Adapter = (model, endpoint) => {
  const client = new EndpointClient(endpoint);
  const outputField = endpoint.max_output_field ?? usualOutputField(endpoint);
  return async (request, maxOutputTokens) => {
    const ending = maxOutputTokens === undefined ? "" : `,"${outputField}":${maxOutputTokens}`;
    const { body, estimatedTokens } = encodeRequest(model, request, ending);
    // The SDK never removes its listener, so it gets a signal that lives no longer than the request.
    const attempt = new AbortController();
    const abort = () => attempt.abort();
    request.signal.addEventListener("abort", abort);
    try {
      const sent = client.post("/chat/completions", { body, signal: attempt.signal });
      const response = await sent.asResponse().catch(rethrowFailure);
      const reply = new ReplyBuilder(request.onEvent);
      await readEvents(response, request.signal, (chunk) => reply.add(chunk));
      return reply.finish(estimatedTokens);
    } finally {
      request.signal.removeEventListener("abort", abort);
    }
  };
};
