import { whyNot } from "../../protocol/extensions/place.ts";
import type { HttpServer } from "../../protocol/mcp/servers.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { say } from "../output/print.ts";
import { treeIfAny } from "../tree/locate.ts";
import { configuredServers } from "./configured.ts";
import { addToEgress, ruleFor } from "./egress.ts";
import { type SignInOptions, signIn } from "./sign-in.ts";

async function httpServer(name: string): Promise<HttpServer> {
  const root = (await treeIfAny())?.root;
  const { server, trusted } = (await configuredServers(root)).find((each) => each.server.name === name) ?? {};
  if (!server) throw new UsageError(`There is no MCP server ${name}. See them with: agent mcp list`);
  if (!trusted)
    throw new UsageError(`${name} is this project's, and is not trusted. Read it, then run: agent trust grant`);
  if (server.type === "stdio")
    throw new UsageError(`${name} runs in the sandbox, and has no sign-in. Give it a token with: agent mcp secret`);
  const url = server.url.includes("${") ? null : URL.parse(server.url);
  if (url?.protocol === "https:" || /^(localhost|127\.0\.0\.1|\[::1\])$/.test(url?.hostname ?? "")) return server;
  throw new UsageError(`A sign-in needs an https address with no variable in it. Change the url of ${name}.`);
}

export async function login(name: string, options: RemoteOption & SignInOptions): Promise<void> {
  const server = await httpServer(name);
  const client = await connect(options);
  const made = await signIn(server, options).catch((error) => {
    const cause = error?.cause instanceof Error ? ` (${error.cause.message})` : "";
    throw new Error(
      `Could not sign in to ${name}: ${whyNot(error).slice(0, 500)}${cause}. If it registers no clients, give --client-id and --port. If it takes a token, use: agent mcp secret`,
    );
  });
  await client.call("PUT /v1/mcp-logins", { body: { url: server.url, login: made } });
  say(`Signed in to ${name}.`);
  const [own, renewal] = [ruleFor(new URL(server.url)), ruleFor(new URL(made.token_endpoint))];
  if (!made.refresh_token) return;
  if (options.remote) return say(`Renewing it needs the server's egress policy to allow ${renewal.host}.`);
  // The server chose this host, so the rule opens no private address for it.
  await addToEgress("allow", { ...renewal, ...(renewal.host !== own.host && { public_only: true }) });
}

export async function logout(name: string, options: RemoteOption): Promise<void> {
  const { url } = await httpServer(name);
  await (await connect(options)).call("PUT /v1/mcp-logins", { body: { url, login: null } });
  say(`Forgot the sign-in to ${name}. Its tokens stay valid until they expire, or you revoke them there.`);
}
