import { randomUUID } from "node:crypto";
import { DrydockError } from "../../protocol/errors.ts";
import { DAY_MS } from "../../protocol/limits.ts";
import type { Runner } from "../../protocol/runners.ts";
import { storableText } from "../../protocol/storage.ts";
import type { Handlers } from "../api/handler.ts";
import { audit } from "../audit/record.ts";
import type { RunnerCaller } from "../identity/callers.ts";
import type { Plane } from "../plane.ts";
import { alone } from "../store/alone.ts";
import type { Sql } from "../store/database.ts";
import { releaseLease } from "./lifecycle.ts";
import { packLabels, unpackLabels } from "./placement.ts";

const LISTED_MS = 120_000;
const REMEMBERED_MS = 30 * DAY_MS;

/** A runner is known only to the token that registered it. */
export async function reportIn(sql: Sql, caller: RunnerCaller, id: string) {
  const runner = await sql
    .updateTable("runners")
    .set({ last_seen_at: Date.now() })
    .where("id", "=", id)
    .where("token", "=", caller.token.id)
    .returning(["id", "name", "labels"])
    .executeTakeFirst();
  if (!runner) throw new DrydockError("not_found", `Runner ${id} is not registered. Register it again.`);
  return runner;
}

export async function listRunners(sql: Sql): Promise<Runner[]> {
  const leased = sql.selectFrom("sessions").where("job", "=", "leased");
  const counts = await leased
    .select(({ fn }) => ["runner", fn.countAll<number>().as("running")])
    .groupBy("runner")
    .execute();
  const running = new Map(counts.map((count) => [count.runner, count.running]));
  const runners = await sql
    .selectFrom("runners")
    .select(["id", "name", "slots", "labels", "drained", "last_seen_at"])
    .where((eb) => eb.or([eb("last_seen_at", ">", Date.now() - LISTED_MS), eb("id", "in", leased.select("runner"))]))
    .orderBy("name")
    .execute();
  return runners.map((runner) => ({
    ...runner,
    labels: unpackLabels(runner.labels),
    drained: Boolean(runner.drained),
    running: running.get(runner.id) ?? 0,
  }));
}

export const runnerRoutes = ({ database, database: { sql }, sessions, dispatcher }: Plane) =>
  ({
    "GET /v1/runners": async () => ({ runners: await listRunners(sql) }),

    async "PATCH /v1/runners/{runner}"({ caller, params: { runner }, body: { drained } }) {
      // A claim under way ends first, so that none follows the answer.
      await alone(database, async (tx) => {
        const changing = tx.updateTable("runners").set({ drained: drained ? 1 : 0 });
        const found = await changing.where("id", "=", runner).returning("name").executeTakeFirst();
        if (!found) throw new DrydockError("not_found", `There is no runner ${runner}. List them with: agent runners`);
        await audit(tx, caller, drained ? "runner.drain" : "runner.resume", runner, found);
      });
      void dispatcher.wake();
      return {};
    },

    async "POST /v1/runners"({ caller, body }) {
      const runner = { id: randomUUID(), name: storableText(body.name), slots: body.slots, last_seen_at: Date.now() };
      await sql
        .deleteFrom("runners")
        .where("last_seen_at", "<", Date.now() - REMEMBERED_MS)
        .execute();
      await sql
        .insertInto("runners")
        .values({ ...runner, token: caller.token.id, labels: packLabels(body.labels), drained: 0 })
        .execute();
      return { id: runner.id };
    },

    async "POST /v1/runners/{runner}/claim"({ caller, params, gone }) {
      const runner = await reportIn(sql, caller, params.runner);
      const job = await dispatcher.wait(
        { ...runner, labels: unpackLabels(runner.labels), confinedTo: caller.confinedTo },
        gone(),
      );
      if (!job || !gone().aborted) return { job };
      // The runner left while its claim was being committed.
      await sessions.change(job.session_id, (draft) => releaseLease(draft, job.epoch));
      return { job: null };
    },
  }) satisfies Partial<Handlers>;
