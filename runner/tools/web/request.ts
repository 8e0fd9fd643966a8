import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { promisify } from "node:util";
import { brotliDecompress, gunzip, inflate } from "node:zlib";
import { bytesUpTo } from "../../../protocol/bytes-up-to.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { MiB } from "../../../protocol/limits.ts";
import { parseUrl } from "../../egress/hosts.ts";
import { requestThrough, wholeUrlOf } from "../../egress/own-request.ts";
import type { ToolContext } from "../tool.ts";
import { webLimits } from "./limits.ts";

export type WebContext = Pick<ToolContext, "egress" | "signal">;

interface WebRequest {
  url: URL;
  headers: Record<string, string>;
  /** Makes it a POST. */
  body?: string;
  /** The operator chose the host, so it needs no allow rule. */
  isService?: boolean;
}

interface WebResponse {
  status: number;
  headers: IncomingHttpHeaders;
  /** Decompressed. That of a redirect is not read. */
  body: Buffer;
}

const decoders = new Map([
  ["gzip", promisify(gunzip)],
  ["deflate", promisify(inflate)],
  ["br", promisify(brotliDecompress)],
]);

export const isRedirect = (status: number) => [301, 302, 303, 307, 308].includes(status);

const tooLarge = () =>
  new Error(`It is over ${webLimits.bodyBytes / MiB} MiB. Download it with curl, and read the part that you need.`);

async function bodyOf(response: IncomingMessage): Promise<Buffer> {
  if (Number(response.headers["content-length"]) > webLimits.bodyBytes) throw tooLarge();
  const bytes = await bytesUpTo(response, webLimits.bodyBytes, tooLarge);
  const decode = decoders.get(response.headers["content-encoding"]?.toLowerCase() ?? "");
  if (!decode || bytes.length === 0) return bytes;
  return decode(bytes, { maxOutputLength: webLimits.bodyBytes }).catch((error) => {
    throw error.code === "ERR_BUFFER_TOO_LARGE" ? tooLarge() : error;
  });
}

/** One request through the session's proxy. */
export async function send({ url, headers, body, isService }: WebRequest, { egress, signal }: WebContext) {
  const { connection, client } = egress.connect(isService ? parseUrl(wholeUrlOf(url))?.target : undefined);
  const late = new AbortController();
  // The time that a person takes to decide is not the server's, which gets a whole turn after the answer.
  let wasApproved = false;
  const timer = setTimeout(() => {
    if (client.asking || (client.approval && !wasApproved)) timer.refresh();
    else late.abort();
    wasApproved = client.approval !== undefined;
  }, webLimits.requestMs);
  try {
    const { response, status, refusal } = await requestThrough(connection, url, {
      method: body === undefined ? "GET" : "POST",
      headers: { "accept-encoding": "gzip, br", ...headers },
      body,
      signal: AbortSignal.any([signal, late.signal]),
    });
    // A refusal's reason follows the tool's result by itself.
    if (refusal) throw new Error(status === 403 ? "The network policy refused it." : refusal);
    const bytes = isRedirect(status) ? Buffer.alloc(0) : await bodyOf(response);
    return { status, headers: response.headers, body: bytes } satisfies WebResponse;
  } catch (error) {
    const cause = late.signal.aborted ? `It took over ${webLimits.requestMs / 1000} s.` : messageOf(error);
    throw new Error(`Cannot fetch ${url.origin}${url.pathname}: ${cause}`);
  } finally {
    clearTimeout(timer);
    connection.destroy();
  }
}
