import type { IncomingMessage } from "node:http";
import type { Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import type { Redactor } from "../redaction/redactor.ts";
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

/** The headers of a response from a host that has a credential, and the stages for its body to pass through. */
export function scrub(response: IncomingMessage, method: string, path: string, mask: Redactor) {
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
  return {
    headers: headers.map(([name, value]): Header => [mask.text(name), mask.text(value)]),
    stages: [...(decoder && !bodiless ? [decoder()] : []), mask.bytes()],
  };
}
