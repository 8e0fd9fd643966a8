import { z } from "zod";
import { NewSecret } from "./secrets.ts";

const id = z.string().regex(/^[\w.-]{1,100}$/);

/** How the runner signs in to a git host. The secret is the token, the deploy key or the App's private key. */
export const RepositoryAuth = z.discriminatedUnion("kind", [
  z.strictObject({
    kind: z.literal("token"),
    username: z
      .string()
      .regex(/^[^:\p{Cc}]{1,200}$/u, "a user name has no colon")
      .default("x-access-token"),
  }),
  z.strictObject({
    kind: z.literal("ssh"),
    host_keys: z
      .array(z.string().regex(/^[\w@.-]{1,100} AAAA[\w+/=]{1,4000}$/, "write it like ssh-ed25519 AAAA…"))
      .min(1)
      .max(10),
  }),
  z.strictObject({ kind: z.literal("github_app"), app: id, installation: z.string().regex(/^\d{1,20}$/) }),
]);
export type RepositoryAuth = z.infer<typeof RepositoryAuth>;

export const GitUrl = z.string().min(1).max(2000);

export const NewBinding = z.strictObject({
  url: GitUrl,
  /** Covers every repository below `url`. */
  prefix: z.boolean().default(false),
  write: z.boolean().default(false),
  auth: RepositoryAuth,
  secret: NewSecret,
});
export type NewBinding = z.infer<typeof NewBinding>;

export const Binding = z.object({
  ...NewBinding.omit({ secret: true }).shape,
  author: z.string(),
  created_at: z.number(),
});
export type Binding = z.infer<typeof Binding>;

export const GitCredential = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("token"), username: z.string(), secret: z.string() }),
  z.object({ kind: z.literal("ssh"), host_keys: z.array(z.string()), secret: z.string() }),
]);
export type GitCredential = z.infer<typeof GitCredential>;

export const RepositoryLease = z.object({
  /** Null if the project has no binding for the URL. The credential is for this `url` alone, whatever was asked for. */
  bound: z.object({ url: z.string(), credential: GitCredential }).nullable(),
});
export type RepositoryLease = z.infer<typeof RepositoryLease>;
