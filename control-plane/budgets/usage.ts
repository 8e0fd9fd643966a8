import { sql } from "kysely";
import type { Amount } from "../../protocol/budgets.ts";
import { DAY_MS } from "../../protocol/limits.ts";
import type { UserCaller } from "../identity/callers.ts";
import type { Sql } from "../store/database.ts";
import { dayOf } from "./tab.ts";

type Row = Amount & { scope: "user" | "project"; name: string; day: number };

function sums<Key>(rows: Row[], keyOf: (row: Row) => Key): Map<Key, Amount> {
  const totals = new Map<Key, Amount>();
  for (const row of rows) {
    const { tokens = 0, cost_micros = 0 } = totals.get(keyOf(row)) ?? {};
    totals.set(keyOf(row), { tokens: tokens + row.tokens, cost_micros: cost_micros + row.cost_micros });
  }
  return totals;
}

/** What was spent on the last `count` days, with the tabs of running jobs. Only a server admin sees more than their own. */
export async function usageOf(db: Sql, { admin, name }: UserCaller, count: number) {
  const first = dayOf(Date.now()) - count + 1;
  const { rows } = await sql<Row>`
    select * from (
      select scope, name, day, tokens, cost_micros from spending where scope in ('user', 'project')
      union all select 'user', owner, tab_day, tab_tokens, tab_micros from sessions where job = 'leased'
      union all select 'project', project, tab_day, tab_tokens, tab_micros from sessions where job = 'leased'
    ) as spent where day >= ${first} and tokens > 0 ${admin ? sql`` : sql`and scope = 'user' and name = ${name}`}
    order by name`.execute(db);
  const within = (scope: Row["scope"]) => rows.filter((row) => row.scope === scope);
  const byName = (scope: Row["scope"]) =>
    [...sums(within(scope), (row) => row.name)].map(([name, sum]) => ({ name, ...sum }));
  const byDay = sums(within("user"), (row) => row.day);
  return {
    days: Array.from({ length: count }, (_, index) => ({
      at: (first + index) * DAY_MS,
      tokens: 0,
      cost_micros: 0,
      ...byDay.get(first + index),
    })),
    users: byName("user"),
    projects: byName("project"),
  };
}
