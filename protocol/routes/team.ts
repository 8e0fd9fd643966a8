import { z } from "zod";
import { OidcClient } from "../sign-in.ts";
import {
  AuditEntry,
  Identity,
  IssuedToken,
  NewToken,
  Project,
  ProjectName,
  Role,
  Token,
  User,
  UserName,
} from "../team.ts";
import { count, Done, type RouteSpec } from "./spec.ts";

const filter = z
  .string()
  .regex(/^[^\0]{1,500}$/)
  .optional();
const time = z.coerce.number().int().min(0).optional();

export const teamRoutes = {
  "GET /auth/oidc": { summary: "The OIDC provider to sign in with", access: ["anyone"], reply: OidcClient },
  "POST /auth/oidc": {
    summary: "Exchange a new ID token, once, for a token of this server",
    access: ["anyone"],
    body: z.strictObject({
      id_token: z.string().max(65_536),
      /** Lets the server ask the provider for the claims that a newcomer's ID token leaves out. */
      access_token: z.string().max(65_536).optional(),
      label: NewToken.shape.label,
    }),
    reply: IssuedToken,
  },
  "GET /v1/whoami": { summary: "The caller, their roles and their token", access: ["reader"], reply: Identity },
  "POST /v1/logout": { summary: "Revoke the token that makes this request", access: ["reader"], reply: Done },

  "GET /v1/users": { summary: "List users", access: ["admin"], reply: z.object({ users: z.array(User) }) },
  "POST /v1/users": {
    summary: "Add a user. One named by an email address may then sign in with that address, if it is verified",
    access: ["admin"],
    body: z.strictObject({ name: UserName, admin: z.boolean().default(false) }),
    reply: User,
  },
  "PATCH /v1/users/{user}": {
    summary: "Change a user. Disabling ends their tokens, streams and jobs",
    access: ["admin"],
    body: z.strictObject({ admin: z.boolean().optional(), disabled: z.boolean().optional() }),
    reply: User,
  },

  "GET /v1/projects": {
    summary: "List the caller's projects",
    access: ["reader"],
    reply: z.object({ projects: z.array(Project) }),
  },
  "POST /v1/projects": {
    summary: "Add a project",
    access: ["admin"],
    body: z.strictObject({ name: ProjectName }),
    reply: Done,
  },
  "GET /v1/projects/{project}/members": {
    summary: "List a project's members",
    access: ["reader"],
    reply: z.object({ members: z.array(z.object({ user: z.string(), role: Role })) }),
  },
  "PUT /v1/projects/{project}/members/{user}": {
    summary: "Add a member, or change their role",
    access: ["project_admin"],
    body: z.strictObject({ role: Role }),
    reply: Done,
  },
  "DELETE /v1/projects/{project}/members/{user}": {
    summary: "Remove a member",
    access: ["project_admin"],
    reply: Done,
  },
  "PUT /v1/sessions/{session}/sharing": {
    summary: "Share a session with its project, or make it private",
    access: ["owner"],
    body: z.strictObject({ shared: z.boolean() }),
    reply: Done,
  },

  "GET /v1/tokens": {
    summary: "List the caller's tokens; for a server admin, everybody's",
    access: ["reader"],
    reply: z.object({ tokens: z.array(Token) }),
  },
  "POST /v1/tokens": {
    summary: "Make a token. Its value is in this reply alone",
    access: ["writer"],
    body: NewToken,
    reply: IssuedToken,
  },
  "DELETE /v1/tokens/{token}": {
    summary: "Revoke a token. Of what was made with it, tokens are revoked, schedules paused and webhooks removed",
    access: ["writer"],
    query: z.object({ made: z.enum(["end", "keep"]).default("end") }),
    reply: z.object({ tokens: z.array(z.string()), schedules: z.array(z.string()), webhooks: z.array(z.string()) }),
  },
  "POST /v1/keys/rotate": {
    summary: "Sign job tokens with a new key. The old ones retire when all that they signed has expired",
    access: ["admin"],
    reply: z.object({ kid: z.string(), retires_at: z.number() }),
  },

  "GET /v1/audit": {
    summary: "List who did what, newest first: everything for a server admin, their projects for a project's",
    access: ["reader"],
    query: z.object({
      project: ProjectName.optional(),
      actor: filter,
      action: filter,
      target: filter,
      since: time,
      until: time,
      before: filter,
      limit: count(100, 1000),
    }),
    reply: z.object({ entries: z.array(AuditEntry) }),
  },
} as const satisfies Record<string, RouteSpec>;
