import type { McpLogin } from "../../protocol/mcp/servers.ts";
import { digestOf } from "../../protocol/sha256.ts";
import type { Handlers } from "../api/handler.ts";
import { type Actor, audit } from "../audit/record.ts";
import type { Plane } from "../plane.ts";
import { loginScope } from "../secrets/scope.ts";
import { requireLease, type SessionRecord, workspaceOf } from "../sessions/record.ts";
import { isForeign } from "../team/policy.ts";

const nameOf = (url: string) => `MCP_${digestOf(new URL(url).href).slice(0, 32)}`;

/** Sign-ins are secrets of their user's, in a scope that no policy can name. */
export function mcpRoutes({ database, secrets }: Plane) {
  const store = (by: Actor, user: string, url: string, login: McpLogin) =>
    secrets.set(by, loginScope(user), nameOf(url), { kind: "stored", value: JSON.stringify(login) });

  /** Only for the owner's own prompts: a guest must not act as the owner, nor the owner's hooks as a guest. */
  async function loginFor(record: SessionRecord, epoch: number, url: string) {
    requireLease(record, epoch);
    const job = database.sql.selectFrom("jobs").select("author").where("session_id", "=", record.id);
    const { author } = await job.executeTakeFirstOrThrow();
    if (author !== record.owner || isForeign(workspaceOf(record))) return { author, login: null };
    const row = (await secrets.rows(loginScope(author))).find(({ name }) => name === nameOf(url));
    const login: McpLogin | null = row ? JSON.parse(await secrets.valueOf(row)) : null;
    return { author, login };
  }

  return {
    async "PUT /v1/mcp-logins"({ caller, body: { url, login } }) {
      if (login) await store(caller, caller.name, url, login);
      else await secrets.remove(caller, loginScope(caller.name), nameOf(url));
      return {};
    },

    async "POST /v1/jobs/{session}/mcp-logins"({ caller, session, body: { url } }) {
      const record = await session();
      const { author, login } = await loginFor(record, caller.claims.epoch, url);
      const details = { project: record.project, mcp_login: new URL(url).host, of: author };
      if (login) await audit(database.sql, caller, "secret.lease", record.id, details);
      return { login };
    },

    async "PUT /v1/jobs/{session}/mcp-logins"({ caller, session, body: { url, replaces, tokens } }) {
      const { author, login } = await loginFor(await session(), caller.claims.epoch, url);
      if (login?.access_token === replaces)
        await store(caller, author, url, { ...login, expires_at: undefined, ...tokens });
      return {};
    },
  } satisfies Partial<Handlers>;
}
