import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import {
  auth,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
  selectClientAuthMethod,
} from "@modelcontextprotocol/client";
import { EnvHttpProxyAgent, fetch, type RequestInit } from "undici";
import { type HttpServer, McpLogin } from "../../protocol/mcp/servers.ts";
import { tokensOf } from "../../protocol/mcp/tokens.ts";
import { say } from "../output/print.ts";

const WAIT_MINUTES = 10;
const REQUEST_MS = 30_000;
const RESPONSE_BYTES = 1 << 20;

export interface SignInOptions {
  clientId?: string;
  port?: number;
}

/** The query of the one redirect that carries our `state`. */
function redirectTo(listener: Server, state: string): Promise<URLSearchParams> {
  return new Promise((resolve, reject) => {
    const late = new Error(`Nobody signed in within ${WAIT_MINUTES} minutes`);
    setTimeout(reject, WAIT_MINUTES * 60_000, late).unref();
    listener.on("request", ({ url = "" }, response) => {
      const query = new URLSearchParams(url.replace(/^[^?]*/, ""));
      const isOurs = query.get("state") === state;
      response.writeHead(isOurs ? 200 : 400, { "content-type": "text/plain", connection: "close" });
      response.end(
        isOurs
          ? "You can close this page, and go back to the terminal.\n"
          : "This is not the sign-in that is awaited.\n",
      );
      if (isOurs) response.on("close", () => resolve(query));
    });
  });
}

/** A server's refusal says where its metadata is, and which scopes it wants. */
async function challengeOf({ type, url }: HttpServer, fetchFn: FetchLike) {
  const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  const ping = { method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" }) };
  const response = await fetchFn(url, { headers, ...(type === "http" && ping) });
  await response.body?.cancel();
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(response);
  return { resourceMetadataUrl, scope };
}

/** The authorisation code flow, with discovery, registration and PKCE, as the SDK runs it. */
export async function signIn(server: HttpServer, { clientId, port = 0 }: SignInOptions): Promise<McpLogin> {
  const listener = createServer().listen(port, "127.0.0.1");
  await once(listener, "listening");
  const dispatcher = new EnvHttpProxyAgent({ maxResponseSize: RESPONSE_BYTES });
  const fetchFn: FetchLike = (url, init) =>
    fetch(url, { ...(init as RequestInit), dispatcher, signal: AbortSignal.timeout(REQUEST_MS) }) as Promise<Response>;
  const redirectUrl = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/callback`;
  const state = randomUUID();
  let client: StoredOAuthClientInformation | undefined = clientId ? { client_id: clientId } : undefined;
  const kept: { tokens?: StoredOAuthTokens; verifier?: string; resource?: string; found?: OAuthDiscoveryState } = {};
  const provider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: {
      client_name: "Drydock",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    state: () => state,
    clientInformation: () => client,
    saveClientInformation(registered) {
      client = registered;
    },
    tokens: () => undefined,
    saveTokens: (tokens) => void Object.assign(kept, { tokens }),
    codeVerifier: () => kept.verifier ?? "",
    saveCodeVerifier: (verifier) => void Object.assign(kept, { verifier }),
    saveResourceUrl: (resource) => void Object.assign(kept, { resource }),
    discoveryState: () => kept.found,
    saveDiscoveryState: (found) => void Object.assign(kept, { found }),
    redirectToAuthorization(url) {
      if (!/^https?:$/.test(url.protocol)) throw new Error("Its sign-in page has no web address");
      say(`Open this link in a browser on this machine, within ${WAIT_MINUTES} minutes:\n${url}`);
    },
  };
  try {
    const flow = { serverUrl: server.url, fetchFn, ...(await challengeOf(server, fetchFn)) };
    await auth(provider, flow);
    const query = await redirectTo(listener, state);
    const authorizationCode = query.get("code");
    if (!authorizationCode) throw new Error(`It was refused (${query.get("error")?.slice(0, 200)})`);
    await auth(provider, { ...flow, authorizationCode, iss: query.get("iss") ?? undefined });
    const { authorizationServerUrl: issuer, authorizationServerMetadata: metadata } = kept.found ?? {};
    const token_endpoint = metadata?.token_endpoint ?? new URL("/token", issuer).href;
    // A renewal has no metadata to choose by.
    const methods = metadata?.token_endpoint_auth_methods_supported ?? [];
    return McpLogin.parse({
      ...(kept.tokens && tokensOf(kept.tokens)),
      issuer,
      token_endpoint,
      resource: kept.resource,
      client: client && { ...client, token_endpoint_auth_method: selectClientAuthMethod(client, methods) },
    });
  } finally {
    listener.close().closeAllConnections();
    await dispatcher.destroy();
  }
}
