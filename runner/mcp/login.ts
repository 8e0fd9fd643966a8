import { type AuthProvider, type FetchLike, refreshAuthorization } from "@modelcontextprotocol/client";
import { messageOf } from "../../protocol/errors.ts";
import type { HttpServer, McpLogin } from "../../protocol/mcp/servers.ts";
import { tokensOf } from "../../protocol/mcp/tokens.ts";
import type { McpParts } from "./parts.ts";

const EARLY_MS = 30_000;

/** Adds the user's OAuth token to a server's requests, and renews it. It stays in the runner's memory. */
export class Login implements AuthProvider {
  private current: Promise<McpLogin | null> | undefined;
  /** Whose prompt `current` was leased for. A guest who steers the run must not go on with the owner's. */
  private leasedFor = "";
  private renewing: Promise<unknown> | undefined;

  constructor(
    private readonly server: HttpServer,
    private readonly parts: McpParts,
    private readonly fetchFn: FetchLike,
  ) {}

  async token(): Promise<string | undefined> {
    const { by } = this.parts.journal.state.asked;
    if (by !== this.leasedFor) [this.current, this.leasedFor] = [this.lease(), by];
    const login = await this.current;
    if (login?.refresh_token && (login.expires_at ?? Infinity) < Date.now() + EARLY_MS) await this.onUnauthorized();
    return (await this.current)?.access_token;
  }

  /** Requests that are refused together share one renewal, since a refresh token may work only once. */
  async onUnauthorized(): Promise<void> {
    this.renewing ??= this.renew()
      .then((login) => {
        this.current = Promise.resolve(login);
      })
      .finally(() => {
        this.renewing = undefined;
      });
    await this.renewing;
  }

  private hide(login: McpLogin | null): McpLogin | null {
    for (const secret of [login?.access_token, login?.refresh_token, login?.client.client_secret])
      if (secret) this.parts.secrets.hide("MCP_LOGIN", secret);
    return login;
  }

  private get call() {
    return { session: this.parts.job.session_id, signal: this.parts.signal };
  }

  private async lease(): Promise<McpLogin | null> {
    // A sign-in belongs to the very address that it was made for.
    if (!URL.canParse(this.server.url)) return null;
    const body = { url: this.server.url };
    return this.hide(
      (await this.parts.client.call("POST /v1/jobs/{session}/mcp-logins", { ...this.call, body })).login,
    );
  }

  private async renew(): Promise<McpLogin> {
    const next = `The session's owner can sign in, for their own prompts, with: agent mcp login ${this.server.name}`;
    const [used, stored] = [await this.current, await this.lease()];
    // Another run has renewed it, or the user has signed in since.
    if (stored && stored.access_token !== used?.access_token) return stored;
    if (!stored?.refresh_token) throw new Error(`It wants a sign-in. ${next}`);
    const { issuer, token_endpoint, resource, client, refresh_token } = stored;
    const answer = await refreshAuthorization(issuer, {
      metadata: { issuer, token_endpoint, authorization_endpoint: issuer, response_types_supported: ["code"] },
      clientInformation: client,
      refreshToken: refresh_token,
      resource,
      fetchFn: this.fetchFn,
    }).catch((error) => {
      throw new Error(`Its sign-in could not be renewed (${messageOf(error).slice(0, 300)}). ${next}`);
    });
    const tokens = tokensOf(answer);
    const login = { ...stored, ...tokens };
    this.hide(login);
    const body = { url: this.server.url, replaces: stored.access_token, tokens };
    // Not called off with the run: the old refresh token may be spent.
    await this.parts.client.call("PUT /v1/jobs/{session}/mcp-logins", { session: this.call.session, body });
    return login;
  }
}
