import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { isIP, type LookupFunction } from "node:net";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { portOf } from "../../../protocol/git-url.ts";
import { MiB } from "../../../protocol/limits.ts";
import { hostOf } from "../../../protocol/url-host.ts";
import { verifyingContext } from "../../egress/trust.ts";
import type { Reach } from "../remote.ts";

const REDIRECTS = 3;
const REPLY_BYTES = 8 * MiB;

export interface Request {
  method: "GET" | "POST" | "PUT";
  href: string;
  headers: Record<string, string>;
  body?: Readable;
}

/** A server chooses these URLs, so each host is judged, and only the judged addresses are connected to. */
export class VettedHttp {
  private readonly agents;

  constructor(private readonly reach: Reach) {
    const secureContext = verifyingContext(reach.extraCa ?? []);
    this.agents = {
      plain: new http.Agent({ keepAlive: true }),
      tls: new https.Agent({ keepAlive: true, secureContext }),
    };
  }

  /** Gives a success, or throws what the server said. A download's redirect is followed, without its headers. */
  async send(request: Request, redirects = REDIRECTS): Promise<IncomingMessage> {
    const response = await this.exchange(request);
    const { statusCode = 0, headers } = response;
    if (statusCode >= 200 && statusCode < 300) return response;
    if (request.method === "GET" && headers.location && redirects > 0) {
      response.destroy();
      return this.send({ ...request, href: new URL(headers.location, request.href).href, headers: {} }, redirects - 1);
    }
    const message = /"message" *: *"([^"]{1,500})"/.exec(await readReply(response))?.[1] ?? "";
    throw new Error(`${new URL(request.href).host} answered ${statusCode} ${message}`.trim());
  }

  close(): void {
    for (const agent of Object.values(this.agents)) agent.destroy();
  }

  private async exchange({ method, href, headers, body }: Request): Promise<IncomingMessage> {
    const url = new URL(href);
    if (!/^https?:$/.test(url.protocol)) throw new Error(`the server named a ${url.protocol} URL`);
    const addresses = (await this.reach.vetHost(hostOf(url), portOf(url))).map((address) => {
      return { address, family: isIP(address) };
    });
    const lookup: LookupFunction = (_name, _options, found) => found(null, addresses);
    const options = { method, headers, lookup, autoSelectFamily: true, signal: this.reach.signal };
    const outgoing =
      url.protocol === "https:"
        ? https.request(url, { ...options, agent: this.agents.tls })
        : http.request(url, { ...options, agent: this.agents.plain });
    const answered = once(outgoing, "response");
    // Once there is a response, a failure reaches its reader.
    outgoing.on("error", () => {});
    if (body) pipeline(body, outgoing).catch(() => {});
    else outgoing.end();
    return (await answered)[0];
  }
}

export async function readReply(response: IncomingMessage): Promise<string> {
  let text = "";
  for await (const piece of response.setEncoding("utf8")) {
    text += piece;
    if (text.length > REPLY_BYTES) throw new Error("the server's reply is too long");
  }
  return text;
}
