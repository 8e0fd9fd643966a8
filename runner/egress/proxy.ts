import { STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import type { Authority } from "./authority.ts";
import type { Client } from "./client.ts";
import type { Credentials } from "./credentials.ts";
import type { Dialer } from "./dialer.ts";
import type { Gate } from "./gate.ts";
import type { Target } from "./hosts.ts";
import { type EgressEvent, type Journal, sentenceOf } from "./journal.ts";

/** Where HTTP requests come from: straight from a client, or from inside its tunnel. */
export interface Source {
  client: Client;
  tunnel?: { target: Target; secure: boolean };
}

/** The parts of one session's proxy. */
export interface ProxyParts {
  gate: Gate;
  dialer: Dialer;
  authority: Authority;
  credentials: Credentials;
  journal: Journal;
  /** Reads HTTP requests from the stream, and serves them. */
  serveHttp(stream: Duplex, source: Source): void;
}

/** The reason is in a header too, since few clients show the body of a refused CONNECT. */
export function failureAnswer(event: EgressEvent) {
  const sentence = sentenceOf(event);
  const headers = [
    ["Content-Type", "text/plain"],
    ["Content-Length", String(sentence.length + 1)],
    ["X-Drydock-Refusal", sentence],
  ].flat();
  return { headers, body: `${sentence}\n` };
}

/** `headers` is a flat list of names and values. */
export const messageHead = (firstLine: string, headers: string[]) =>
  Buffer.from(`${firstLine}\r\n${headers.map((part, at) => part + (at % 2 ? "\r\n" : ": ")).join("")}\r\n`, "latin1");

export function failureMessage(status: number, event: EgressEvent): Buffer {
  const { headers, body } = failureAnswer(event);
  const head = messageHead(`HTTP/1.1 ${status} ${STATUS_CODES[status]}`, [...headers, "Connection", "close"]);
  return Buffer.concat([head, Buffer.from(body)]);
}
