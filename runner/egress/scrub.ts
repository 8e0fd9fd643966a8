import type { IncomingMessage } from "node:http";
import type { Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import type { Admitted } from "./admission.ts";
import { endToEnd, type Header, without } from "./headers.ts";
import { Refusal } from "./journal.ts";

const decoders = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

const unreadable = (what: string) => new Refusal(`the response ${what}, so it cannot be checked for secrets`, 502);

/** Some servers label a stored .tar.gz as gzip-encoded. Decoding it would break its checksum. */
function isArchive({ headers }: IncomingMessage, path: string): boolean {
  const type = headers["content-type"] ?? "";
  return /^application\/(x-)?(gzip|tar|tgz)\b/.test(type) || (/\/octet-stream/.test(type) && /\.t?gz$/.test(path));
}

/** The status text and headers that the sandbox gets of a response, and the stages for its body to pass through. */
export function scrub(response: IncomingMessage, admitted: Admitted) {
  const { statusCode = 502, statusMessage = "" } = response;
  const relay = admitted.secure ? undefined : admitted.route.upstream;
  if (relay && statusCode === 407) throw new Error("the upstream proxy answered 407");
  // A company proxy's error pages may quote the request, with the password that it was given.
  const masks = relay?.mask && statusCode >= 400 ? [...admitted.masks, relay.mask] : admitted.masks;
  if (masks.length === 0) return { statusCode, statusMessage, headers: endToEnd(response), stages: [] };
  const hide = (text: string) => masks.reduce((result, mask) => mask.text(result), text);
  const { headers, decoders } = readable(response, admitted);
  return {
    statusCode,
    statusMessage: hide(statusMessage),
    headers: headers.map(([name, value]): Header => [hide(name), hide(value)]),
    stages: [...decoders, ...masks.map((mask) => mask.bytes())],
  };
}

/** How to get at a body's plain bytes, and the headers that are still true of those. */
function readable(response: IncomingMessage, { method, path }: Admitted) {
  const { "content-encoding": encoding = "", "transfer-encoding": framing = "chunked" } = response.headers;
  if (response.statusCode === 206) throw unreadable("is partial");
  const listed = isArchive(response, path) ? [] : encoding.toLowerCase().split(/\s*,\s*/);
  const codings = listed.filter((coding) => coding && coding !== "identity");
  const [coding] = codings;
  const decoder = coding && decoders.get(coding);
  const bodiless = method === "HEAD" || response.statusCode === 204 || response.statusCode === 304;
  if (!bodiless && (framing.toLowerCase() !== "chunked" || codings.length > 1 || (coding && !decoder))) {
    throw unreadable("has an unknown encoding");
  }
  const stale = decoder ? ["content-encoding", "content-length", "content-md5", "content-digest", "digest"] : [];
  const headers = without(endToEnd(response), ["accept-ranges", ...stale]);
  return { headers, decoders: decoder && !bodiless ? [decoder()] : [] };
}
