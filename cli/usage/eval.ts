import { type Command, Option } from "commander";
import { clientCommand, lazily, SESSION } from "./declare.ts";
import { withSessionOptions } from "./runs.ts";
import { amountOfMoney, commaList, tokenCount, wholeNumber } from "./values.ts";

export function declareEval(program: Command): void {
  const evaluate = clientCommand(program, "eval", "repair each task of a set, and report how many were verified")
    .argument("[tasks...]", "task files, folders of them, or SWE-bench's .jsonl (default: the shipped tasks)")
    .option("--model <name>", "provider/model")
    .addOption(
      new Option("--reference", "prove the tasks: judge their reference fixes, and ask no model").conflicts([
        "model",
        "attempts",
        "rounds",
      ]),
    )
    .option("--only <globs>", "with commas between: only the tasks with these names", commaList)
    .option("--list", "print the tasks, and run nothing")
    .option("--jobs <n>", "how many tasks run at once", wholeNumber(1, 64), 2)
    .option("--out <file>", "the results, a line a task; an existing file is resumed (default: under AGENT_HOME)")
    .option("--baseline <file>", "compare with these results, and fail if a task has regressed")
    .option("--attempts <n>", "forks that work on a task at once (default: 1)", wholeNumber(1, 8))
    .option("--rounds <n>", "how often the agent is sent to work on a task (default: 3)", wholeNumber(1, 20))
    .option("--runs <n>", "how often a check runs on the base (default: 3)", wholeNumber(1, 100))
    .option("--max-cost <amount>", "the most that one task may cost", amountOfMoney)
    .option("--max-tokens <n>", "the most tokens that one task may use", tokenCount)
    .option("--git-host <url>", "where SWE-bench's repositories are fetched from", "https://github.com")
    .option("--json", "print the report as JSON");
  withSessionOptions(evaluate).action(lazily(() => import("../commands/eval.ts")));

  clientCommand(program, "export-task", "write a session as a task for `agent eval`")
    .argument("[session]", SESSION)
    .option("--check <command>", "the task's check (default: the repair's, or the project's)")
    .option("--out <file>", "the task's file (default: ID.yaml)")
    .action(lazily(() => import("../commands/export-task.ts")));
}
