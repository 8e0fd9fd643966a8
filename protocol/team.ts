import { z } from "zod";

/** It exists on every server from the start, and is the only one that a local session uses. */
export const DEFAULT_PROJECT = "default";
/** The user behind AGENT_ADMIN_TOKEN, and behind every local command. */
export const FIRST_ADMIN = "admin";

export const ProjectName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9._-]{0,63}$/, "use up to 64 lower-case letters, digits, dots, dashes and underscores");
export const UserName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9._@+-]{0,127}$/, "use up to 128 lower-case letters, digits and . _ @ + -");

/** From the narrowest to the widest. */
export const Role = z.enum(["viewer", "member", "admin"]);
export type Role = z.infer<typeof Role>;

export const User = z.object({
  name: z.string(),
  admin: z.boolean(),
  disabled: z.boolean(),
  /** The OIDC provider that they sign in with, if any. */
  issuer: z.string().nullable(),
  created_at: z.number(),
});

export const Project = z.object({ name: z.string(), role: Role, has_policy: z.boolean(), created_at: z.number() });

export const LONGEST_TOKEN_DAYS = 3650;

export const NewToken = z.strictObject({
  label: z.string().min(1).max(200),
  kind: z.enum(["user", "runner"]).default("user"),
  /** Absent, the caller. */
  user: UserName.optional(),
  /** Absent, the token is not confined. */
  projects: z.array(ProjectName).min(1).max(100).optional(),
  read_only: z.boolean().default(false),
  seconds: z
    .int()
    .min(1)
    .max(LONGEST_TOKEN_DAYS * 86_400, `a token lasts at most ${LONGEST_TOKEN_DAYS} days`)
    .default(90 * 86_400),
});

export const Token = z.object({
  id: z.string(),
  label: z.string(),
  kind: z.enum(["user", "runner"]),
  user: z.string(),
  projects: z.array(z.string()).nullable(),
  read_only: z.boolean(),
  created_at: z.number(),
  expires_at: z.number(),
});
export type Token = z.infer<typeof Token>;

/** The only reply that holds a token's value. */
export const IssuedToken = Token.extend({ token: z.string() });

export const Identity = z.object({
  name: z.string(),
  admin: z.boolean(),
  roles: z.record(z.string(), Role),
  /** Where a session goes that names no project. */
  usual_project: z.string().nullable(),
  token: z.object({
    id: z.string(),
    projects: z.array(z.string()).nullable(),
    read_only: z.boolean(),
    expires_at: z.number().nullable(),
  }),
});

export const AuditEntry = z.object({
  id: z.string(),
  at: z.number(),
  actor: z.string(),
  /** The id of the token that the actor used. */
  token: z.string().nullable(),
  action: z.string(),
  target: z.string(),
  project: z.string().nullable(),
  details: z.record(z.string(), z.unknown()),
});
export type AuditEntry = z.infer<typeof AuditEntry>;
