import type { Policy } from "../../protocol/policy.ts";
import { withRepository } from "../../protocol/repository-policy.ts";
import type { WorkspaceSource } from "../../protocol/workspace.ts";
import type { Sql } from "../store/database.ts";

/** A project's own policy, if it has one, takes the place of the operator's. */
export const projectPolicy = (operators: Policy, own: string | null): Policy => (own ? JSON.parse(own) : operators);

export const isForeign = (source: WorkspaceSource) => source.kind === "git" && source.foreign === true;

/** For code that may be a fork's: nothing that a secret opens, and no private address unless its rule says so. */
export function forSource(policy: Policy, source: WorkspaceSource): Policy {
  if (!isForeign(source)) return policy;
  const closed = <Rule extends { public_only?: boolean }>(rule: Rule) => ({
    ...rule,
    public_only: rule.public_only ?? true,
  });
  const allow = policy.egress.allow.map(closed);
  const registries = policy.egress.registries.filter(({ secret }) => !secret).map(closed);
  return { ...policy, egress: { ...policy.egress, allow, credentials: [], forwards: [], registries } };
}

/** Adds what the repository config with this digest asks for, if the project trusts it. If not, gives `policy` itself. */
export async function withTrusted(sql: Sql, policy: Policy, project: string, config?: string): Promise<Policy> {
  if (!config) return policy;
  const trusts = sql.selectFrom("trusts").select("policy").where("project", "=", project);
  const trust = await trusts.where("config", "=", config).executeTakeFirst();
  return trust ? withRepository(policy, JSON.parse(trust.policy)) : policy;
}
