import { z } from "zod";
import { LONGEST_TOKEN_DAYS, ProjectName, Role } from "./team.ts";

/** Whether a credential may be sent there: over TLS, or within this machine. */
export function isPrivateChannel(url: string): boolean {
  const { protocol, hostname } = URL.parse(url) ?? {};
  return protocol === "https:" || (protocol === "http:" && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname ?? ""));
}

/** What `agent login` needs to speak to the provider. All of it is public. */
export const OidcClient = z.strictObject({
  issuer: z.string().refine(isPrivateChannel, "write an https URL; http is for loopback alone"),
  client_id: z.string().min(1),
  /** For a provider that gives one even to a device's client. Anybody can read it from the server. */
  client_secret: z.string().optional(),
  scopes: z.array(z.string().min(1)).default(["openid", "email", "profile"]),
});
export type OidcClient = z.infer<typeof OidcClient>;

export const OidcSettings = OidcClient.extend({
  /** Who becomes a user by signing in, besides those whom an admin added by their email address. */
  join: z
    .strictObject({
      email_domains: z.array(z.string().min(1).toLowerCase()).default([]),
      groups: z.array(z.string().min(1)).default([]),
      anyone: z.boolean().default(false),
      /** Their first roles. */
      projects: z.record(ProjectName, Role).default({}),
    })
    .prefault({}),
  token_days: z.int().min(1).max(LONGEST_TOKEN_DAYS).default(30),
});
export type OidcSettings = z.infer<typeof OidcSettings>;

/** Each replica counts by itself. */
export const RateLimits = z.strictObject({
  requests_per_minute: z.int().min(1).default(12_000),
  failed_sign_ins_per_minute: z.int().min(1).default(120),
});
export type RateLimits = z.infer<typeof RateLimits>;
