import { type Budget, type BudgetKey, EACH } from "../../protocol/budgets.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Handlers } from "../api/handler.ts";
import { audit } from "../audit/record.ts";
import type { UserCaller } from "../identity/callers.ts";
import type { Plane } from "../plane.ts";
import { alone } from "../store/alone.ts";
import type { Sql } from "../store/database.ts";
import { isReplaced } from "./applying.ts";
import { auditedAs, bearsOn, requireSubject } from "./subjects.ts";
import { usageOf } from "./usage.ts";
import { columnOf, useOf } from "./use.ts";

const ONE_EVENT = { events: 1, bytes: 0 };

export function budgetRoutes({ database, groups, reservations }: Plane) {
  const { sql } = database;

  /** Claims wait for the change, so each job either began with the budget or is running by the time it is told. */
  async function change(caller: UserCaller, { scope, name }: BudgetKey, work: (tx: Sql) => Promise<void>) {
    await alone(database, work);
    const leased = sql.selectFrom("sessions").select("id").where("job", "=", "leased");
    const affected = await (name === EACH ? leased : leased.where(columnOf[scope], "=", name)).execute();
    await Promise.all(
      affected.map(({ id }) =>
        groups.change(id, ONE_EVENT, (draft) => {
          if (draft.session.job === "leased") draft.append({ type: "budget_changed", author: caller.name });
        }),
      ),
    );
  }

  async function withUse(caller: UserCaller, budget: Budget) {
    const name = budget.name === EACH && budget.scope === "user" ? caller.name : budget.name;
    return { ...budget, use: name === EACH ? null : await useOf(sql, { ...budget, name }) };
  }

  return {
    async "GET /v1/budgets"({ caller }) {
      const rows = sql.selectFrom("budgets").selectAll().where(bearsOn(caller));
      const found = await rows.orderBy("scope").orderBy("name").orderBy("period").execute();
      const budgets = [];
      for (const budget of found) {
        const replaced = !caller.admin && budget.scope === "user" && isReplaced(budget, found);
        if (!replaced) budgets.push(await withUse(caller, budget));
      }
      const spent = async (period: Budget["period"]) =>
        (await useOf(sql, { scope: "user", name: caller.name, period })).spent;
      return { budgets, spent: { day: await spent("day"), month: await spent("month"), total: await spent("total") } };
    },

    "GET /v1/usage": ({ caller, query }) => usageOf(sql, caller, query.days),

    async "PUT /v1/budgets"({ caller, body }) {
      const { period, tokens, cost_micros } = body;
      if (tokens === null && cost_micros === null) {
        throw new DrydockError("invalid", "A budget needs a limit. Give one in tokens, in money, or in both.");
      }
      await change(caller, body, async (tx) => {
        await requireSubject(tx, body);
        await tx
          .insertInto("budgets")
          .values(body)
          .onConflict((conflict) => conflict.columns(["scope", "name", "period"]).doUpdateSet({ tokens, cost_micros }))
          .execute();
        await audit(tx, caller, "budget.set", ...auditedAs(body, { period, tokens, cost_micros }));
      });
      return {};
    },

    async "DELETE /v1/budgets"({ caller, query }) {
      const { scope, name, period } = query;
      await change(caller, query, async (tx) => {
        const removal = tx.deleteFrom("budgets").where((eb) => eb.and(query));
        if (!(await removal.executeTakeFirstOrThrow()).numDeletedRows) {
          const missing = `There is no ${period} budget for ${scope} ${name}. List them with \`agent budgets list\`.`;
          throw new DrydockError("not_found", missing);
        }
        await audit(tx, caller, "budget.remove", ...auditedAs(query, { period }));
      });
      return {};
    },

    "POST /v1/jobs/{session}/reserve": ({ caller, body, gone }) => reservations.reserve(caller.claims, body, gone()),

    async "POST /v1/jobs/{session}/unreserve"({ caller, body }) {
      await reservations.unreserve(caller.claims, body.attempt, body.may_be_billed);
      return {};
    },
  } satisfies Partial<Handlers>;
}
