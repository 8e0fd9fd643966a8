import { DrydockError } from "../../protocol/errors.ts";
import type { Handlers } from "../api/handler.ts";
import { audit } from "../audit/record.ts";
import type { Plane } from "../plane.ts";
import type { News, Sql } from "../store/database.ts";
import { auditedAs, bearsOn, requireSubject } from "./subjects.ts";

/** Of no session in particular: it makes every replica offer the queue to its waiting runners again. */
const QUEUE_CHANGED: News = { session: "", entries: [], epoch: 0, job: "queued" };

export function quotaRoutes({ database }: Plane) {
  const change = (work: (tx: Sql) => Promise<void>) =>
    database.commit(async (tx) => {
      await database.excludeReplicas(tx);
      await work(tx);
      return { result: {}, writes: [], news: [QUEUE_CHANGED] };
    });

  return {
    async "GET /v1/quotas"({ caller }) {
      const quotas = database.sql.selectFrom("quotas").selectAll().where(bearsOn(caller));
      return { quotas: await quotas.orderBy("scope").orderBy("name").execute() };
    },

    "PUT /v1/quotas"({ caller, body }) {
      const { scope, running, queued } = body;
      if (running === null && queued === null) {
        throw new DrydockError("invalid", "A quota needs a limit. Give one on running jobs, on queued jobs, or both.");
      }
      if (scope === "project" && queued !== null) {
        throw new DrydockError("invalid", "Queued jobs are bounded per user. For a project, limit the running ones.");
      }
      return change(async (tx) => {
        await requireSubject(tx, body);
        await tx
          .insertInto("quotas")
          .values(body)
          .onConflict((conflict) => conflict.columns(["scope", "name"]).doUpdateSet({ running, queued }))
          .execute();
        await audit(tx, caller, "quota.set", ...auditedAs(body, { running, queued }));
      });
    },

    "DELETE /v1/quotas": ({ caller, query }) =>
      change(async (tx) => {
        const removal = tx.deleteFrom("quotas").where((eb) => eb.and(query));
        if (!(await removal.executeTakeFirstOrThrow()).numDeletedRows) {
          const missing = `There is no quota for ${query.scope} ${query.name}. List them with \`agent quotas list\`.`;
          throw new DrydockError("not_found", missing);
        }
        await audit(tx, caller, "quota.remove", ...auditedAs(query));
      }),
  } satisfies Partial<Handlers>;
}
