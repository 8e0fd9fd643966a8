import { sql } from "kysely";
import type { Amount, BudgetKey, Period, Use } from "../../protocol/budgets.ts";
import type { Sql } from "../store/database.ts";
import { dayOf } from "./tab.ts";

/** `nameIn`, for a row of the sessions table. */
export const columnOf = {
  session: sql<string>`coalesce(root, id)`,
  user: sql<string>`owner`,
  project: sql<string>`project`,
} as const;

function firstDay(period: Period, now: number): number {
  if (period === "total") return 0;
  return dayOf(period === "day" ? now : new Date(now).setUTCDate(1));
}

/** One statement, so that a tab which moves meanwhile is counted exactly once. */
export async function useOf(db: Sql, { scope, name, period }: BudgetKey): Promise<Use> {
  const since = firstDay(period, Date.now());
  const leased = sql`from sessions where job = 'leased' and ${columnOf[scope]} = ${name}`;
  const { rows } = await sql<Amount & { part: keyof Use }>`
    select part, cast(sum(tokens) as bigint) as tokens, cast(sum(cost_micros) as bigint) as cost_micros from (
      select 'spent' as part, tokens, cost_micros from spending
        where scope = ${scope} and name = ${name} and day >= ${since}
      union all select 'spent', tab_tokens, tab_micros ${leased} and tab_day >= ${since}
      union all select 'reserved', reserved_tokens, reserved_micros ${leased}
    ) as parts group by part`.execute(db);
  const use = { spent: { tokens: 0, cost_micros: 0 }, reserved: { tokens: 0, cost_micros: 0 } };
  for (const { part, ...amount } of rows) use[part] = amount;
  return use;
}
