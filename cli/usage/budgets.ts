import { type Command, Option } from "commander";
import { clientCommand, lazily } from "./declare.ts";
import { amountOfMoney, tokenCount, wholeNumber } from "./values.ts";

const forSubject = (command: Command) =>
  command
    .option("--user <name>", "for this user, or '*' for each")
    .option("--project <name>", "for this project, or '*' for each");

const forBudget = (command: Command) =>
  forSubject(command)
    .option("--session <id>", "for this session, or '*' for each")
    .addOption(new Option("--per <period>", "in UTC").choices(["day", "month", "total"]).default("total"));

export function declareBudgets(program: Command): void {
  const budgets = program.command("budgets").description("see spending, and limit it in tokens or money");
  clientCommand(budgets, "list", "list your spending and the budgets that apply to you; for an admin, all")
    .option("--json", "print JSON")
    .action(lazily(() => import("../commands/budgets/list.ts")));
  forBudget(clientCommand(budgets, "set", "set or replace a budget"))
    .option("--tokens <n>", "the most input and output tokens", tokenCount)
    .option("--cost <amount>", "the most money, in the currency of the prices", amountOfMoney)
    .action(lazily(() => import("../commands/budgets/set.ts")));
  forBudget(clientCommand(budgets, "rm", "remove a budget")).action(lazily(() => import("../commands/budgets/rm.ts")));

  const quotas = program.command("quotas").description("limit how many jobs run or wait at once");
  clientCommand(quotas, "list", "list the quotas that apply to you; for an admin, all")
    .option("--json", "print JSON lines")
    .action(lazily(() => import("../commands/quotas/list.ts")));
  forSubject(clientCommand(quotas, "set", "set or replace a quota"))
    .option("--running <n>", "the most jobs that run at once", wholeNumber(0, 1_000_000))
    .option("--queued <n>", "the most jobs that a user has waiting", wholeNumber(0, 1_000_000))
    .action(lazily(() => import("../commands/quotas/set.ts")));
  forSubject(clientCommand(quotas, "rm", "remove a quota")).action(lazily(() => import("../commands/quotas/rm.ts")));
}
