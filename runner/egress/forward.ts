import { type ClientRequest, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { unlessAborted } from "../unless-aborted.ts";
import { type Admitted, admitRequest } from "./admission.ts";
import { headersOf, without } from "./headers.ts";
import { type EgressEvent, NO_TARGET, newEvent, noteFailure, Refusal } from "./journal.ts";
import { failureAnswer, failureMessage, messageHead, type ProxyParts, type Source } from "./proxy.ts";
import { scrub } from "./scrub.ts";
import { carryDown, carryUp } from "./splice.ts";

const responseTo = (outgoing: ClientRequest) =>
  new Promise<IncomingMessage>((resolve, reject) => {
    outgoing.on("response", resolve).on("error", reject);
    outgoing.on("close", () => reject(new Error("the server closed the connection")));
  });

async function send(
  proxy: ProxyParts,
  admitted: Admitted,
  incoming: IncomingMessage,
  event: EgressEvent,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const outgoing = proxy.dialer.request(admitted.route, admitted, admitted.headers.flat(), signal);
  if (admitted.sends) {
    incoming.pipe(outgoing);
    incoming.on("data", (chunk: Buffer) => {
      event.bytes_sent += chunk.length;
    });
    // If the server stops listening early, the rest is read and dropped, so that the client gets to see the answer.
    outgoing.on("close", () => incoming.unpipe(outgoing).resume());
  } else {
    outgoing.end();
  }
  try {
    return await responseTo(outgoing);
  } catch (error) {
    // A server may close a kept connection just as it is used again.
    const repeatable = !admitted.sends && (admitted.method === "GET" || admitted.method === "HEAD");
    if (outgoing.reusedSocket && repeatable && !signal.aborted) return send(proxy, admitted, incoming, event, signal);
    throw error;
  }
}

/** Serves one HTTP request. A redirect goes back to the client, whose next request is judged afresh. */
export async function forward(proxy: ProxyParts, source: Source, incoming: IncomingMessage, answer: ServerResponse) {
  const event = newEvent(source.tunnel?.target ?? NO_TARGET);
  const { gone } = source.client;
  let response: IncomingMessage | undefined;
  try {
    const admitted = await admitRequest(proxy, source, incoming, event);
    response = await send(proxy, admitted, incoming, event, gone);
    const { statusCode, statusMessage, headers, stages } = scrub(response, admitted);
    answer.writeHead(statusCode, statusMessage, headers.flat());
    // A stream of events may send its head long before any body.
    if (response.readableLength === 0 && !response.complete) answer.flushHeaders();
    const carried = pipeline([response, ...stages, answer]);
    response.on("data", (chunk: Buffer) => {
      event.bytes_received += chunk.length;
    });
    await unlessAborted(carried, gone);
  } catch (error) {
    response?.destroy();
    // Clients often hang up as soon as they have the last byte.
    if (!(gone.aborted && answer.headersSent && response?.complete)) {
      const status = noteFailure(event, gone.aborted && !(error instanceof Refusal) ? gone.reason : error);
      const { headers, body } = failureAnswer(event);
      if (answer.headersSent) answer.destroy();
      else answer.writeHead(status, STATUS_CODES[status], headers).end(body);
    }
  }
  proxy.journal.record(event);
}

/** Serves a request to change protocol. Only WebSocket is granted: inside HTTP/2, requests would go unjudged. */
export async function upgrade(proxy: ProxyParts, source: Source, incoming: IncomingMessage, stream: Duplex) {
  if (incoming.method !== "GET" || incoming.headers.upgrade?.toLowerCase() !== "websocket") {
    const firstLine = `${incoming.method} ${incoming.url} HTTP/${incoming.httpVersion}`;
    stream.unshift(messageHead(firstLine, without(headersOf(incoming), ["upgrade"]).flat()));
    proxy.serveHttp(stream, source);
    return;
  }
  const event = newEvent(source.tunnel?.target ?? NO_TARGET);
  try {
    const admitted = await admitRequest(proxy, source, incoming, event, true);
    if (admitted.masks.length > 0) {
      throw new Refusal("this host has a credential, and a WebSocket cannot be checked for secrets");
    }
    const wish = ["Connection", "Upgrade", "Upgrade", "websocket"];
    const headers = [...without(admitted.headers, ["content-length", "transfer-encoding"]).flat(), ...wish];
    const outgoing = proxy.dialer.request(admitted.route, admitted, headers, source.client.gone).end();
    const granted = new Promise<[IncomingMessage, Socket]>((resolve) => {
      outgoing.on("upgrade", (response, server, head) => {
        server.unshift(head);
        resolve([response, server]);
      });
    });
    const [response, server] = await Promise.race([granted, responseTo(outgoing).then((plain) => [plain] as const)]);
    const shown = scrub(response, admitted);
    const firstLine = `HTTP/1.1 ${shown.statusCode} ${shown.statusMessage}`;
    stream.write(messageHead(firstLine, [...shown.headers.flat(), ...(server ? wish : ["Connection", "close"])]));
    if (server) {
      carryDown(server, stream, event);
      await carryUp(stream, server, event);
    } else {
      await pipeline([response, ...shown.stages, stream.resume()]).catch((error) => noteFailure(event, error));
    }
  } catch (error) {
    stream.resume().end(failureMessage(noteFailure(event, error), event));
  }
  proxy.journal.record(event);
}
