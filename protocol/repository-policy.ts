import { z } from "zod";
import { EgressPolicy, EgressPreset, PermissionPolicy, type Policy, restrict } from "./policy.ts";

/** What a repository adds to a project's policy once it is trusted. It has no field that takes anything away. */
export const RepositoryPolicy = z.strictObject({
  egress: EgressPolicy.pick({ allow: true, deny: true, credentials: true, registries: true })
    .extend({ presets: z.array(EgressPreset).max(100).default([]) })
    .prefault({}),
  permissions: PermissionPolicy.pick({ allow: true, ask: true, deny: true }).prefault({}),
});
export type RepositoryPolicy = z.infer<typeof RepositoryPolicy>;

export function withRepository(policy: Policy, added: RepositoryPolicy): Policy {
  const { egress, permissions } = restrict(policy, added);
  return {
    ...policy,
    egress: {
      ...egress,
      presets: [...new Set([...egress.presets, ...added.egress.presets])],
      allow: [...egress.allow, ...added.egress.allow.map((rule) => ({ ...rule, public_only: true }))],
      credentials: [...egress.credentials, ...added.egress.credentials],
      registries: [...egress.registries, ...added.egress.registries.map((one) => ({ ...one, public_only: true }))],
    },
    permissions: { ...permissions, allow: [...permissions.allow, ...added.permissions.allow] },
  };
}
