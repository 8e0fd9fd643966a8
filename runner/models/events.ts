import { createParser } from "eventsource-parser";
import { MiB } from "../../protocol/limits.ts";
import { providerFailure } from "./classify.ts";
import { AttemptFailure } from "./errors.ts";

const MAX_EVENT_BYTES = 16 * MiB;
const OPENING_CHARS = 2000;
/** How long a server may take to end its response after `[DONE]`, before the connection is given up. */
const LINGER_MS = 250;

function parsePayload(data: string, isError: boolean): unknown {
  let payload: { error?: unknown; object?: unknown } | null;
  try {
    payload = JSON.parse(data);
  } catch {
    throw isError ? providerFailure(data) : new AttemptFailure("broken_stream", `not JSON: ${data}`);
  }
  if (isError || payload?.object === "error" || payload?.error) throw providerFailure(payload?.error ?? payload);
  return payload;
}

/** A body with no event in it: an error sent under status 200, or a web page. */
function notAStream(opening: string): AttemptFailure {
  if (/^\s*(:|data:|event:|$)/.test(opening)) return new AttemptFailure("broken_stream", "the stream was empty");
  if (/^\s*\{\s*"error"/.test(opening)) return providerFailure(opening);
  return new AttemptFailure("wrong_endpoint", `not an event stream: ${opening}`);
}

/** Hands over the JSON of each server-sent event. Reads to the very end, which frees the connection for reuse. */
export async function readEvents(response: Response, signal: AbortSignal, onPayload: (payload: unknown) => void) {
  const reader = response.body?.getReader();
  if (!reader) throw notAStream("");
  const cancel = () => void reader.cancel().catch(() => {});
  const decoder = new TextDecoder();
  let opening = "";
  let events = 0;
  let bytesSinceEvent = 0;
  let linger: NodeJS.Timeout | undefined;
  const parser = createParser({
    onEvent({ event, data }) {
      events++;
      bytesSinceEvent = 0;
      if (linger || !data.trim()) return;
      if (data.startsWith("[DONE]")) linger = setTimeout(cancel, LINGER_MS);
      else onPayload(parsePayload(data, event === "error"));
    },
  });

  signal.addEventListener("abort", cancel);
  try {
    while (!signal.aborted) {
      const { done, value } = await reader.read();
      if (done) break;
      bytesSinceEvent += value.length;
      if (bytesSinceEvent > MAX_EVENT_BYTES) throw new AttemptFailure("too_large", "16 MiB in one event");
      const text = decoder.decode(value, { stream: true });
      if (opening.length < OPENING_CHARS) opening += text.slice(0, OPENING_CHARS);
      parser.feed(text);
    }
    signal.throwIfAborted();
    parser.feed("\n\n");
    if (events === 0) throw notAStream(opening);
  } catch (error) {
    cancel();
    if (!linger || signal.aborted) throw error;
  } finally {
    clearTimeout(linger);
    signal.removeEventListener("abort", cancel);
  }
}
