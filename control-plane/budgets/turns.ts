import { sql } from "kysely";
import { EACH, type QuotaKey } from "../../protocol/budgets.ts";
import type { Sql, Write } from "../store/database.ts";

/** One user's queued jobs in one project. A quota or a confined runner passes over all of them or none. */
interface Line {
  owner: string;
  project: string;
}

const firstInLine = (after = sql``) =>
  sql`(select id from sessions where job = 'queued' ${after} order by owner, project, queued_at limit 1)`;

/** Two seeks in the index, which read none of the jobs behind the head. SQLite would scan them for a row comparison. */
const nextHead = sql`coalesce(
  ${firstInLine(sql`and owner = head.owner and project > head.project`)}, ${firstInLine(sql`and owner > head.owner`)})`;

function withinQuota(scope: QuotaKey["scope"], name: string, running: string) {
  const quota = (whose: unknown) =>
    sql`(select running from quotas where scope = ${sql.lit(scope)} and name = ${whose})`;
  return sql`coalesce(${sql.ref(running)} < coalesce(${quota(sql.ref(name))}, ${quota(sql.lit(EACH))}), true)`;
}

/** Such a parent gives its place to the child, which could otherwise never start. */
const hasChildAwake = sql`exists (select 1 from sessions where parent = own.id and job in ('queued', 'leased'))`;

const linesInTurn = sql<Line>`
  with recursive heads(id) as (
    select ${firstInLine()}
    union all
    select ${nextHead} from heads join sessions as head on head.id = heads.id
  ),
  working as (
    select owner, project from sessions as own where job = 'leased' and (open_children = 0 or not ${hasChildAwake})
  ),
  by_user as (select owner, count(*) as running from working group by owner),
  by_project as (select project, count(*) as running from working group by project),
  lines as (
    select head.owner, head.project, head.queued_at,
      case when turns.taken_at > head.queued_at then turns.taken_at else head.queued_at end as waiting_since,
      coalesce(by_user.running, 0) as of_user, coalesce(by_project.running, 0) as of_project
    from heads join sessions as head on head.id = heads.id
    left join turns on turns.owner = head.owner
    left join by_user on by_user.owner = head.owner
    left join by_project on by_project.project = head.project
  )
  select owner, project from lines
  where ${withinQuota("user", "lines.owner", "of_user")} and ${withinQuota("project", "lines.project", "of_project")}
  order by of_user, waiting_since, queued_at`;

/**
 * The lines that may start a job now, in the order of their turns: the user with the fewest running, then the one who
 * has waited longest since queueing or since their last turn. The time follows the lines, not the jobs in them.
 */
export const openLines = async (tx: Sql): Promise<Line[]> => (await linesInTurn.execute(tx)).rows;

export function takeTurn(tx: Sql, owner: string): Write {
  const taken_at = Date.now();
  return tx
    .insertInto("turns")
    .values({ owner, taken_at })
    .onConflict((conflict) => conflict.column("owner").doUpdateSet({ taken_at }));
}
