import type { BudgetKey, Period, QuotaKey } from "../../../protocol/budgets.ts";
import type { Client } from "../../../protocol/client.ts";
import type { RemoteOption } from "../../connect.ts";
import { UsageError } from "../../exit.ts";
import { findSession } from "../../find-session.ts";

export interface QuotaOptions extends RemoteOption {
  user?: string;
  project?: string;
}

export interface BudgetOptions extends QuotaOptions {
  session?: string;
  per: Period;
}

export function quotaKey({ user, project }: QuotaOptions, flags = "--user and --project"): QuotaKey {
  if (user && !project) return { scope: "user", name: user };
  if (project && !user) return { scope: "project", name: project };
  throw new UsageError(`Say whom it is for with one of ${flags}.`);
}

export async function budgetKey(client: Client, options: BudgetOptions): Promise<BudgetKey> {
  const { session, user, project, per: period } = options;
  if (!session || user || project) {
    return { ...quotaKey(session ? {} : options, "--user, --project and --session"), period };
  }
  return { scope: "session", name: session === "*" ? session : (await findSession(client, session)).id, period };
}

export const describeSubject = ({ scope, name }: Pick<BudgetKey, "scope" | "name">) =>
  name === "*" ? `each ${scope}` : `${scope} ${name}`;
