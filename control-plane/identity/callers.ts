import { createHash, timingSafeEqual } from "node:crypto";
import { DrydockError } from "../../protocol/errors.ts";
import type { JobClaims } from "../../protocol/jobs.ts";
import { FIRST_ADMIN, type Role } from "../../protocol/team.ts";
import type { Sql } from "../store/database.ts";
import type { WorkflowScope } from "../workflows/scope.ts";
import type { JobTokens } from "./job-tokens.ts";

interface Credential {
  id: string;
  /** Null for the two first tokens, which are not in the database. */
  expiresAt: number | null;
}

/** A user, with their rights already narrowed to their token's scope. Ask rights.ts what they may do. */
export interface UserCaller {
  kind: "user";
  name: string;
  token: Credential;
  /** A server admin whose token is not confined to projects. They are an admin of every project. */
  admin: boolean;
  roles: ReadonlyMap<string, Role>;
  /** The projects that the token is confined to, if it is. */
  confinedTo: string[] | null;
  readOnly: boolean;
  /** Set if the token was traded for a workflow's. */
  workflow?: WorkflowScope;
}

export interface RunnerCaller {
  kind: "runner";
  token: Credential;
  /** The projects whose jobs it may claim; null for all. */
  confinedTo: string[] | null;
}

export type Caller = { kind: "anonymous" } | UserCaller | RunnerCaller | { kind: "job"; claims: JobClaims };

export type Authenticate = (authorization: string | undefined) => Promise<Caller>;

/** Tokens are 256 random bits, so a fast hash is enough. */
const hashToken = (token: string) => createHash("sha256").update(token).digest();

const firstAdmin: UserCaller = {
  kind: "user",
  name: FIRST_ADMIN,
  token: { id: "first-admin", expiresAt: null },
  admin: true,
  roles: new Map(),
  confinedTo: null,
  readOnly: false,
};
const firstRunner: RunnerCaller = { kind: "runner", token: { id: "first-runner", expiresAt: null }, confinedTo: null };

const refusal = (message: string) => new DrydockError("unauthenticated", message);

export function authenticator(
  first: { adminToken: string; runnerToken: string },
  jobTokens: JobTokens,
  sql: Sql,
): Authenticate {
  const known: [Buffer, Caller][] = [
    [hashToken(first.adminToken), firstAdmin],
    [hashToken(first.runnerToken), firstRunner],
  ];
  return async (authorization) => {
    const token = /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1];
    if (!token) throw refusal("This route needs a token. Set AGENT_TOKEN, or send `Authorization: Bearer TOKEN`.");
    const given = hashToken(token);
    const match = known.find(([expected]) => timingSafeEqual(expected, given));
    if (match) return match[1];
    if (token.split(".").length === 3) return { kind: "job", claims: await jobTokens.verify(token) };
    return holderOf(sql, given.toString("hex"));
  };
}

/** One query and no cache, so that a change of rights holds on every replica from the next request on. */
async function holderOf(sql: Sql, hash: string): Promise<UserCaller | RunnerCaller> {
  const rows = await sql
    .selectFrom("tokens")
    .innerJoin("users", "users.name", "tokens.owner")
    .leftJoin("members", "members.member", "tokens.owner")
    .leftJoin("workflow_tokens", "workflow_tokens.token", "tokens.id")
    .select(["run", "repository"])
    .select(["id", "kind", "owner", "projects", "read_only", "expires_at", "admin", "project", "role"])
    .where("hash", "=", hash)
    .where("disabled", "=", 0)
    .execute();
  const [row] = rows;
  if (!row) {
    throw refusal(
      "The server does not know this token, or it was revoked. Run `agent login`, or check AGENT_TOKEN (AGENT_RUNNER_TOKEN for a runner).",
    );
  }
  if (row.expires_at <= Date.now()) throw refusal("This token has expired. Run `agent login`, or get a new token.");

  const token = { id: row.id, expiresAt: row.expires_at };
  const confinedTo: string[] | null = JSON.parse(row.projects);
  if (row.kind === "runner") return { kind: "runner", token, confinedTo };

  const workflow = row.run && row.repository ? { run: row.run, repository: row.repository } : undefined;
  return {
    kind: "user",
    name: row.owner,
    token,
    ...rightsFrom(rows, confinedTo),
    readOnly: Boolean(row.read_only),
    workflow,
  };
}

/** From one user's rows, one for each of their projects. */
function rightsFrom(rows: { admin: number; project: string | null; role: Role | null }[], confinedTo: string[] | null) {
  const roles = new Map<string, Role>();
  for (const { project, role } of rows) {
    if (project && role && (confinedTo?.includes(project) ?? true)) roles.set(project, role);
  }
  const isAdmin = rows.some((row) => row.admin);
  if (isAdmin) for (const project of confinedTo ?? []) roles.set(project, "admin");
  return { admin: isAdmin && !confinedTo, roles, confinedTo };
}

/** A user's rights as they are now, for what acts in their absence. The audit log has `actingAs` in place of a token. */
export async function callerNamed(
  sql: Sql,
  name: string,
  actingAs: string,
  confinedTo: string[] | null,
): Promise<UserCaller> {
  const rows = await sql
    .selectFrom("users")
    .leftJoin("members", "members.member", "users.name")
    .select(["admin", "project", "role"])
    .where("name", "=", name)
    .where("disabled", "=", 0)
    .execute();
  if (rows.length === 0) throw new DrydockError("forbidden", `The user ${name} is disabled. Ask a server admin.`);
  const token = { id: actingAs, expiresAt: null };
  return { kind: "user", name, token, ...rightsFrom(rows, confinedTo), readOnly: false };
}
