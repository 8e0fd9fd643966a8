import type { Amount } from "../../../protocol/budgets.ts";
import { formatCost } from "../../../protocol/money.ts";
import { connect, type RemoteOption } from "../../connect.ts";
import { print, printJson, printTable } from "../../output/print.ts";
import { describeSubject } from "./subject.ts";

const show = ({ tokens, cost_micros }: Record<keyof Amount, number | null>) =>
  [tokens !== null && `${tokens} tokens`, cost_micros !== null && `cost ${formatCost(cost_micros)}`]
    .filter(Boolean)
    .join(", ");

export default async function list(options: RemoteOption & { json?: boolean }): Promise<void> {
  const client = await connect(options);
  const { spent, budgets } = await client.call("GET /v1/budgets", {});
  if (options.json) return printJson({ spent, budgets });
  printTable([
    ["You spent today:", show(spent.day)],
    ["This month:", show(spent.month)],
    ["In total:", show(spent.total)],
  ]);
  print(budgets.length ? "" : "\nNo budget applies.");
  if (!budgets.length) return;
  printTable([
    ["BUDGET OF", "PER", "LIMIT", "SPENT", "RESERVED"],
    ...budgets.map((budget) => [
      describeSubject(budget),
      budget.period,
      show(budget),
      budget.use ? show(budget.use.spent) : "-",
      budget.use?.reserved.tokens ? show(budget.use.reserved) : "-",
    ]),
  ]);
}
