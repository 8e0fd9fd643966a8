import { z } from "zod";
import { Port, ServiceName } from "./services.ts";

const list = <Item extends z.ZodType>(item: Item) => z.array(item).max(1000).default([]);
const pattern = z.string().min(1).max(1000);

export const SecretName = z.string().regex(/^[A-Za-z_][A-Za-z0-9_]{0,127}$/, "use letters, digits and underscores");

export const EgressPreset = z.enum(["npm", "pypi", "maven", "go", "crates", "apt", "github"]);

export const EgressRule = z.strictObject({
  /** A name, `*.suffix`, `*`, an address or a CIDR range. */
  host: pattern,
  /** In an allow rule the default is 80 and 443; in a deny rule, every port. */
  ports: z.array(z.int().min(1).max(65535)).max(100).optional(),
  /** Naming methods or paths makes the proxy open TLS to this host. */
  methods: z.array(pattern).max(20).optional(),
  paths: z.array(pattern).max(100).optional(),
  /** Keeps an allow rule from opening a private address. It is set on a repository's on a server, and is a fork's default. */
  public_only: z.boolean().optional(),
});
export type EgressRule = z.infer<typeof EgressRule>;

/** The sandbox sees a placeholder in `env`; the proxy swaps it for the secret in requests to `host`. */
export const Credential = z.strictObject({
  secret: SecretName,
  host: pattern.refine((host) => !/^\*$|\/0+$/.test(host), "name the secret's own host, or anybody could collect it"),
  ports: EgressRule.shape.ports,
  env: SecretName.optional(),
});
export type Credential = z.infer<typeof Credential>;

/** For clients that know no proxy: port `listen` of the sandbox's loopback leads to `host` and `port`. */
export const Forward = z.strictObject({ name: ServiceName, listen: Port, host: pattern, port: Port });
export type Forward = z.infer<typeof Forward>;

const registry = {
  /** It is written into configuration files as it is. */
  url: pattern
    .regex(
      /^https:\/\/[\w.-]+(:\d+)?(\/[\w.~%@+-]+)*\/?$/,
      "write it as https://HOST/PATH, with no credentials or query",
    )
    .refine((url) => URL.canParse(url), "it is not a URL"),
  secret: SecretName.optional(),
  /** With it the secret is a Basic password; without, a Bearer token. */
  username: pattern.regex(/^[^:]+$/, "a user name has no colon").optional(),
  /** Where on its host the registry keeps files, besides below its URL. */
  extra_paths: EgressRule.shape.paths,
  public_only: EgressRule.shape.public_only,
};

/** Package managers are set up to use it, downloads from it are allowed, and the proxy adds its secret to them. */
export const Registry = z.discriminatedUnion("kind", [
  z.strictObject({
    kind: z.literal("npm"),
    ...registry,
    /** Absent, it is the default registry. */
    scopes: z
      .array(pattern.regex(/^@[\w.-]+$/, "write it like @corp"))
      .min(1)
      .max(100)
      .optional(),
  }),
  z.strictObject({ kind: z.literal("pypi"), ...registry }),
  z.strictObject({
    kind: z.literal("maven"),
    ...registry,
    mirror_of: pattern.regex(/^[\w.*,!:-]+$/, "write it as Maven's mirrorOf, like central or *").optional(),
  }),
]);
export type Registry = z.infer<typeof Registry>;

export const EgressPolicy = z.strictObject({
  presets: z.array(EgressPreset).default(["npm", "pypi", "maven", "go", "crates", "apt"]),
  allow: list(EgressRule),
  deny: list(EgressRule),
  /** What happens to a public host that no rule names. */
  unlisted: z.enum(["ask", "deny"]).default("ask"),
  credentials: list(Credential),
  registries: z.array(Registry).max(100).default([]),
  forwards: z.array(Forward).max(32).default([]),
});
export type EgressPolicy = z.infer<typeof EgressPolicy>;

/** From the narrowest to the widest. */
export const PermissionMode = z.enum(["read-only", "default", "accept-edits", "auto"]);
export type PermissionMode = z.infer<typeof PermissionMode>;

/** Matches a call when every field given matches. */
export const PermissionRule = z
  .strictObject({ tool: pattern.optional(), path: pattern.optional(), command: pattern.optional() })
  .refine((rule) => rule.tool ?? rule.path ?? rule.command, "name a tool, a path or a command");
export type PermissionRule = z.infer<typeof PermissionRule>;

export const PermissionPolicy = z.strictObject({
  allow: list(PermissionRule),
  ask: list(PermissionRule),
  deny: list(PermissionRule),
  widest_mode: PermissionMode.default("auto"),
});
export type PermissionPolicy = z.infer<typeof PermissionPolicy>;

/** What an operator grants. On a laptop the user is the operator. */
export const Policy = z.strictObject({
  egress: EgressPolicy.prefault({}),
  permissions: PermissionPolicy.prefault({}),
  /** Patterns for `repository` or `repository@digest`. Absent, any public image may be used, and any that is trusted. */
  images: z.array(pattern).max(1000).optional(),
  /** The same patterns, for the services that may start as root. */
  root_services: z.array(pattern).max(1000).optional(),
});
export type Policy = z.infer<typeof Policy>;

/** What a session or an untrusted repository may add. It has no field that could widen a policy. */
export const Restriction = z.strictObject({
  egress: EgressPolicy.pick({ deny: true }).prefault({}),
  permissions: PermissionPolicy.pick({ ask: true, deny: true }).prefault({}),
});
export type Restriction = z.infer<typeof Restriction>;

export function restrict<Rules extends Restriction>(policy: Rules, { egress, permissions }: Restriction): Rules {
  return {
    ...policy,
    egress: { ...policy.egress, deny: [...policy.egress.deny, ...egress.deny] },
    permissions: {
      ...policy.permissions,
      ask: [...policy.permissions.ask, ...permissions.ask],
      deny: [...policy.permissions.deny, ...permissions.deny],
    },
  };
}
