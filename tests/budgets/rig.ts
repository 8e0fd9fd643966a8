import { pino } from "pino";
import { onTestFinished, vi } from "vitest";
import { openDatabase } from "../../control-plane/store/open.ts";
import type { Budget, Quota } from "../../protocol/budgets.ts";
import { OperatorSettings } from "../../protocol/operator.ts";
import type { Leased } from "../control-plane/driver.ts";
import type { TestPlane } from "../support/control-plane.ts";

/** Round figures that make sums easy to check: a token in costs 2 millionths, and a token out 10. */
export const PRICE = { input: 2, cached_input: 0.5, output: 10 };
export const priced = (price = PRICE) => ({
  operator: OperatorSettings.parse({ model: "openai/scripted", prices: { "openai/scripted": price } }),
});

export const setBudget = (plane: TestPlane, budget: Partial<Budget>) =>
  plane.admin.call("PUT /v1/budgets", {
    body: { scope: "user", name: "admin", period: "total", tokens: null, cost_micros: null, ...budget },
  });

export const setQuota = (plane: TestPlane, quota: Partial<Quota>) =>
  plane.admin.call("PUT /v1/quotas", { body: { scope: "user", name: "admin", running: null, queued: null, ...quota } });

export const listBudgets = (plane: TestPlane) => plane.admin.call("GET /v1/budgets", {});

export const reserve = ({ client, session }: Leased, attempt: number, input_tokens: number, output_tokens: number) =>
  client.call("POST /v1/jobs/{session}/reserve", { session, body: { attempt, input_tokens, output_tokens } });

/** Sets the clock of the control planes in this process, and leaves their timers alone. */
export function setClock(at: number | string) {
  vi.setSystemTime(at);
  onTestFinished(() => void vi.useRealTimers());
}

export async function databaseOf({ home, databaseUrl }: TestPlane) {
  const database = await openDatabase(home, databaseUrl, pino({ level: "silent" }));
  onTestFinished(database.close);
  return database.sql;
}

/** Makes members of the default project and of `others`. In the plane given for each, `admin` speaks as them. */
export async function addUsers(plane: TestPlane, names: string[], others: string[] = []) {
  const { admin } = plane;
  for (const name of others) await admin.call("POST /v1/projects", { body: { name } });
  const views: TestPlane[] = [];
  for (const user of names) {
    await admin.call("POST /v1/users", { body: { name: user } });
    for (const project of ["default", ...others]) {
      await admin.call("PUT /v1/projects/{project}/members/{user}", { project, user, body: { role: "member" } });
    }
    const { token } = await admin.call("POST /v1/tokens", { body: { label: "test", user } });
    views.push({ ...plane, admin: plane.as(token) });
  }
  return views;
}
