import type { ExpressionBuilder } from "kysely";
import { type BudgetKey, EACH } from "../../protocol/budgets.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Details } from "../audit/record.ts";
import type { UserCaller } from "../identity/callers.ts";
import type { Sql } from "../store/database.ts";
import type { Tables } from "../store/tables.ts";

/** Whom a budget or a quota is for. */
type Subject = Pick<BudgetKey, "scope" | "name">;

/** A rule for a misspelt name would limit nobody, and look as if it did. */
export async function requireSubject(sql: Sql, { scope, name }: Subject): Promise<void> {
  const found = {
    session: sql.selectFrom("sessions").select("id as name").where("id", "=", name),
    user: sql.selectFrom("users").select("name").where("name", "=", name),
    project: sql.selectFrom("projects").select("name").where("name", "=", name),
  }[scope];
  if (name === EACH || (await found.executeTakeFirst())) return;
  throw new DrydockError("not_found", `There is no ${scope} ${name}. List them with \`agent ${scope}s\`.`);
}

/** The rules that a user may see: those that can stop their own sessions. */
export const bearsOn = (user: UserCaller) => (eb: ExpressionBuilder<Tables, "budgets" | "quotas">) => {
  if (user.admin) return eb.and([]);
  const owned = eb.selectFrom("sessions").select("id").where("owner", "=", user.name).whereRef("id", "=", "name");
  return eb.or([
    eb("scope", "=", "user").and("name", "in", [EACH, user.name]),
    eb("scope", "=", "project").and("name", "in", [EACH, ...user.roles.keys()]),
    eb("scope", "=", "session").and(eb("name", "=", EACH).or(eb.exists(owned))),
  ]);
};

export const auditedAs = ({ scope, name }: Subject, details: Details = {}): [string, Details] => [
  `${scope}:${name}`,
  { ...details, project: scope === "project" && name !== EACH ? name : null },
];
