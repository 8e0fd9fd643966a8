import { connect } from "../../connect.ts";
import { UsageError } from "../../exit.ts";
import { say } from "../../output/print.ts";
import { type BudgetOptions, budgetKey, describeSubject } from "./subject.ts";

export default async function set(options: BudgetOptions & { tokens?: number; cost?: number }): Promise<void> {
  const { tokens = null, cost: cost_micros = null } = options;
  if (tokens === null && cost_micros === null) throw new UsageError("Give the limit with --tokens, --cost or both.");
  const client = await connect(options);
  const key = await budgetKey(client, options);
  await client.call("PUT /v1/budgets", { body: { ...key, tokens, cost_micros } });
  say(`Set the ${key.period} budget of ${describeSubject(key)}.`);
}
