import { lookup } from "node:dns/promises";
import { rootCertificates } from "node:tls";
import { EnvHttpProxyAgent, request } from "undici";
import { answerWith, isInternalName } from "../../protocol/addresses.ts";
import { hostOf } from "../../protocol/url-host.ts";
import { refusalOf } from "./destination.ts";

export interface Post {
  url: URL;
  headers: Record<string, string>;
  body: string;
  allowed: readonly string[];
  ca: string | undefined;
  signal: AbortSignal;
}

/** Looks the host up once, and connects only to addresses that passed. Gives the status; follows no redirect. */
export async function post({ url, headers, body, allowed, ca, signal }: Post): Promise<number> {
  const secure = url.protocol === "https:";
  const httpsProxy = (secure && (process.env.https_proxy || process.env.HTTPS_PROXY)) || "";
  // Behind a company's proxy, often only that proxy can look outside names up.
  const found = await lookup(hostOf(url), { all: true }).catch((error) => {
    if (!httpsProxy || isInternalName(hostOf(url))) throw error;
    return [];
  });
  const refusals = found.map(({ address }) => refusalOf(address, secure, allowed));
  const passed = found.filter((_, index) => !refusals[index]).map(({ address }) => address);
  const refusal = refusals.find(Boolean);
  // The proxy picks an address itself, so all must pass.
  if (refusal && (httpsProxy || passed.length === 0)) throw new Error(refusal);

  const tls = { ca: ca && [...rootCertificates, ca], rejectUnauthorized: true };
  const connect = { ...tls, lookup: answerWith(passed), autoSelectFamily: true };
  const dispatcher = new EnvHttpProxyAgent({ httpProxy: "", httpsProxy, connect, requestTls: tls, proxyTls: tls });
  try {
    const own = { "content-type": "application/json", "user-agent": "Drydock" };
    const answer = await request(url, { method: "POST", headers: { ...headers, ...own }, body, dispatcher, signal });
    answer.body.on("error", () => {});
    return answer.statusCode;
  } finally {
    await dispatcher.destroy();
  }
}
