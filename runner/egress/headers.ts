import type { IncomingMessage } from "node:http";

export type Header = [name: string, value: string];

/** They describe one connection, or the framing, which the proxy states itself. */
const hopByHop = [
  "connection",
  "content-length",
  "expect",
  "host",
  "http2-settings",
  "keep-alive",
  // At zero, it has a company's proxy echo a TRACE, password and all.
  "max-forwards",
  "proxy-authenticate",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
];

/** Some servers let these replace the method, path or host that was judged. */
export const overrides = [
  "x-forwarded-host",
  "x-http-method",
  "x-http-method-override",
  "x-method-override",
  "x-original-url",
  "x-rewrite-url",
];

export const headersOf = ({ rawHeaders }: IncomingMessage) =>
  rawHeaders.flatMap((name, index): Header[] => (index % 2 ? [] : [[name, rawHeaders[index + 1] ?? ""]]));

export const without = (headers: Header[], names: string[]) =>
  headers.filter(([name]) => !names.includes(name.toLowerCase()));

/** The headers to pass on, with the message's length if it has one. */
export function endToEnd(message: IncomingMessage): Header[] {
  const { connection = "", "content-length": length } = message.headers;
  const named = connection.split(",").map((name) => name.trim().toLowerCase());
  const headers = without(headersOf(message), [...hopByHop, ...named]);
  return length === undefined ? headers : [...headers, ["Content-Length", length]];
}
