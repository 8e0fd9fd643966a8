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
