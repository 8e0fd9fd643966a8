import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { testCertificate } from "../support/tls.ts";

/** An MCP server over HTTPS that wants a bearer token, and the authorisation server that issues them. */
export async function protectedServer() {
  const state = {
    accessTokens: new Set<string>(),
    issued: [] as string[],
    refreshToken: "",
    sessions: new Set<string>(),
    /** The tools that were run, and the Authorization header of every request. */
    calls: [] as string[],
    authorizations: new Set<string | undefined>(),
    challenge: "",
  };

  function issue() {
    const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
    state.accessTokens.add(access_token);
    state.issued.push(access_token, refresh_token);
    state.refreshToken = refresh_token;
    return { access_token, refresh_token, token_type: "Bearer", expires_in: 3600 };
  }

  function serveMcp(request: IncomingMessage, response: ServerResponse, body: string) {
    const { authorization, "mcp-session-id": session } = request.headers;
    state.authorizations.add(authorization);
    if (!state.accessTokens.has(authorization?.replace("Bearer ", "") ?? ""))
      return response.writeHead(401, { "www-authenticate": `Bearer resource_metadata="${origin}/about"` }).end();
    if (request.method === "DELETE")
      return response.writeHead(state.sessions.delete(String(session)) ? 204 : 404).end();
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(body);
    const reply = (result: object) => json(response, { jsonrpc: "2.0", id, result });
    if (method === "initialize") {
      const opened = randomUUID();
      state.sessions.add(opened);
      response.setHeader("mcp-session-id", opened);
      const serverInfo = { name: "protected", version: "1" };
      return reply({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo });
    }
    if (!state.sessions.has(String(session))) {
      const error = { code: -32000, message: "Bad Request: No valid session ID provided" };
      const isFirst = state.calls.filter((name) => name === "forget").length < 2;
      return isFirst ? response.writeHead(404).end() : json(response, { jsonrpc: "2.0", id, error }, 400);
    }
    if (id === undefined) return response.writeHead(202).end();
    if (method === "tools/list")
      return reply({ tools: ["whoami", "forget", "revoke", "endless", "drop"].map((name) => ({ name })) });
    state.calls.push(params.name);
    if (params.name === "forget") state.sessions.clear();
    if (params.name === "revoke") state.accessTokens.clear();
    if (params.name === "drop")
      return response
        .writeHead(200, { "content-type": "text/event-stream" })
        .write(": wait\n\n", () => response.destroy());
    if (params.name !== "endless") return reply({ content: [{ type: "text", text: `You sent ${authorization}` }] });
    const pour = () => void response.write("x".repeat(1 << 20), (error) => error || pour());
    response.writeHead(200, { "content-type": "text/event-stream" }).write("data: ", pour);
  }

  const json = (response: ServerResponse, body: object, status = 200) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));

  function token(form: URLSearchParams) {
    const proof = createHash("sha256")
      .update(form.get("code_verifier") ?? "")
      .digest("base64url");
    const isGood = form.has("code") ? proof === state.challenge : form.get("refresh_token") === state.refreshToken;
    const isOurs = form.get("client_id") === "registered" && form.get("client_secret") === "the-secret-of-the-client";
    return isGood && isOurs && form.get("resource") === origin;
  }

  const server = createServer(testCertificate("127.0.0.1"), async (request, response) => {
    const body = await text(request);
    switch (request.url) {
      case "/mcp":
        return serveMcp(request, response, body);
      case "/about":
        return json(response, { resource: origin, authorization_servers: [origin] });
      case "/.well-known/oauth-authorization-server":
        return json(response, {
          issuer: origin,
          authorization_endpoint: `${origin}/authorize`,
          token_endpoint: `${origin}/token`,
          registration_endpoint: `${origin}/register`,
          response_types_supported: ["code"],
          code_challenge_methods_supported: ["S256"],
          token_endpoint_auth_methods_supported: ["client_secret_post"],
        });
      case "/register":
        return json(
          response,
          { ...JSON.parse(body), client_id: "registered", client_secret: "the-secret-of-the-client" },
          201,
        );
      case "/token":
        return token(new URLSearchParams(body))
          ? json(response, issue())
          : json(response, { error: "invalid_grant" }, 400);
      default:
        response.writeHead(404).end();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const host = `127.0.0.1:${(server.address() as { port: number }).port}`;
  const origin = `https://${host}`;

  /** What the person's browser does with the link. */
  async function consent(link: string) {
    const query = new URL(link).searchParams;
    state.challenge = query.get("code_challenge")!;
    const stray = await fetch(`${query.get("redirect_uri")}?code=stray&state=another`);
    await fetch(`${query.get("redirect_uri")}?code=granted&state=${query.get("state")}`);
    return stray.status;
  }

  return { host, url: `${origin}/mcp`, state, consent };
}
