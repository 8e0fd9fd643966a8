import { type Command, Option } from "commander";
import { clientCommand, lazily, SESSION } from "./declare.ts";
import { withRunOptions } from "./runs.ts";

const STEP = "a step's number or name";

export function declareTimeline(program: Command): void {
  clientCommand(program, "checkpoints", "list a session's steps, or name one")
    .argument("[session]", SESSION)
    .option("--name <name>", "name a step")
    .option("--at <step>", "the step to name (default: the current one)")
    .option("--json", "print JSON lines")
    .action(lazily(() => import("../commands/checkpoints.ts")));
  clientCommand(program, "diff", "print the agent's changes as a patch")
    .argument("[session]", SESSION)
    .option("--at <step>", `${STEP} (default: now)`)
    .action(lazily(() => import("../commands/diff.ts")));
  clientCommand(program, "undo", "take back the last prompt's changes; again, those of the prompt before")
    .argument("[session]", SESSION)
    .option("--to <step>", `go to ${STEP} instead`)
    .addOption(new Option("--redo", "take back the last undo").conflicts("to"))
    .option("--cwd <dir>", "the project's directory", ".")
    .action(lazily(() => import("../commands/undo.ts")));
  withRunOptions(clientCommand(program, "fork", "copy a session as of a step, and try another prompt there"))
    .argument("<session>", "a session's id or the start of one")
    .argument("[prompt...]", "the task; with -, it is read from stdin; with none, the fork waits")
    .option("--at <step>", `${STEP} (default: now)`)
    .action(lazily(() => import("../commands/fork.ts")));
}
