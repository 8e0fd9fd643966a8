import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici";
import { MiB } from "../../protocol/limits.ts";
import type { ModelEndpoint } from "../../protocol/settings.ts";
import { networkFailure, providerFailure } from "./classify.ts";
import { AttemptFailure } from "./errors.ts";

/** Each token comes wrapped in some 300 bytes, so this is several times the longest reply a model writes. */
const MAX_STREAM_BYTES = 256 * MiB;
const MAX_ERROR_BYTES = 1 * MiB;
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

// The deadlines are ours, and a connection outlasts the tools that run between two requests.
const poolOptions = { headersTimeout: 0, bodyTimeout: 0, keepAliveTimeout: 60_000 };
let direct: Dispatcher | undefined;
let proxied: Dispatcher | undefined;

/** Pools belong to the process, so a new session finds the connection open. */
function poolFor({ hostname }: URL): Dispatcher {
  if (/^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)) {
    direct ??= new Agent(poolOptions);
    return direct;
  }
  proxied ??= new EnvHttpProxyAgent(poolOptions);
  return proxied;
}

function parseErrorBody(text: string): unknown {
  try {
    const [body] = [JSON.parse(text)].flat();
    return body.error && body.object !== "error" ? body.error : body;
  } catch {
    return text;
  }
}

/**
 * The `fetch` that a provider's SDK is given: pooled, under deadlines and size limits, and never redirected.
 * It resolves only on success. Every failure, of the request or of its body, is an AttemptFailure.
 */
export function modelFetch({ first_byte_seconds, idle_seconds }: ModelEndpoint) {
  return (address: string | URL | Request, init?: RequestInit) =>
    new Promise<Response>((resolve, reject) => {
      const url = new URL(String(address));
      let connection: Dispatcher.DispatchController | undefined;
      let stream: ReadableStreamDefaultController<Uint8Array> | undefined;
      let refusal: { status: number; headers: Headers; chunks: Buffer[] } | undefined;
      let received = 0;
      let settled = false;

      const deadline = (seconds: number, what: string) =>
        setTimeout(
          () => fail(new AttemptFailure("timeout", `${what} for ${seconds} s`)),
          Math.min(seconds * 1000, LONGEST_TIMER_MS),
        );
      let timer = deadline(first_byte_seconds, "no reply");

      function settle() {
        settled = true;
        clearTimeout(timer);
        init?.signal?.removeEventListener("abort", abandon);
      }
      function fail(failure: AttemptFailure) {
        if (settled) return;
        settle();
        connection?.abort(failure);
        if (stream) stream.error(failure);
        else reject(failure);
      }
      function abandon() {
        fail(new AttemptFailure("broken_stream", "abandoned"));
      }
      function end() {
        if (refusal) {
          const body = parseErrorBody(Buffer.concat(refusal.chunks).toString());
          reject(providerFailure(body, refusal.status, refusal.headers));
        } else if (!settled) stream?.close();
        settle();
      }
      init?.signal?.addEventListener("abort", abandon);

      const headers = Object.fromEntries(init?.headers as Headers);
      const body = init?.body as Uint8Array;
      poolFor(url).dispatch(
        { origin: url.origin, path: url.pathname + url.search, method: "POST", headers, body },
        {
          onRequestStart(controller) {
            connection = controller;
            if (settled) controller.abort(new Error("abandoned"));
          },
          onResponseStart(_, status, replyHeaders) {
            if (status < 200) return;
            if (status >= 300) {
              const waits = ["retry-after", "retry-after-ms"].map((name) => [name, String(replyHeaders[name] ?? "")]);
              refusal = { status, headers: new Headers(Object.fromEntries(waits)), chunks: [] };
              return;
            }
            const start = (controller: typeof stream) => {
              stream = controller;
            };
            resolve(new Response(new ReadableStream({ start, cancel: abandon })));
          },
          onResponseData(controller, chunk) {
            if (received === 0) {
              clearTimeout(timer);
              timer = deadline(idle_seconds, "nothing more");
            } else timer.refresh();
            received += chunk.length;
            if (refusal) {
              refusal.chunks.push(chunk);
              if (received > MAX_ERROR_BYTES) controller.abort(new Error("enough of the error was read"));
            } else if (received > MAX_STREAM_BYTES) {
              fail(new AttemptFailure("too_large", `${MAX_STREAM_BYTES / MiB} MiB of stream`));
            } else stream?.enqueue(chunk);
          },
          onResponseEnd: end,
          onResponseError: (_, error) => (refusal ? end() : fail(networkFailure(error))),
        },
      );
    });
}
