import { connect } from "../../connect.ts";
import { say } from "../../output/print.ts";
import { type BudgetOptions, budgetKey, describeSubject } from "./subject.ts";

export default async function rm(options: BudgetOptions): Promise<void> {
  const client = await connect(options);
  const query = await budgetKey(client, options);
  await client.call("DELETE /v1/budgets", { query });
  say(`Removed the ${query.period} budget of ${describeSubject(query)}.`);
}
