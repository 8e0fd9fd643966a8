import type { Command } from "commander";
import { clientCommand, lazily, SESSION } from "./declare.ts";
import { withAgentOptions, withRunOptions, withSessionOptions, withTaskOptions } from "./runs.ts";
import { wholeNumber } from "./values.ts";

const NAMED = "a session's id or the start of one";
const CWD = ["--cwd <dir>", "the project's directory, for a local session", "."] as const;

export function declareRemote(program: Command): void {
  withTaskOptions(clientCommand(program, "submit", "start a task, print its session's id and return")).action(
    lazily(() => import("../commands/submit.ts")),
  );
  withAgentOptions(clientCommand(program, "pull", "merge a session's changes into this directory"))
    .argument("<session>", NAMED)
    .option("--continue", "move the session itself to this machine; the options for a run then apply")
    .option("--force", "pull even if this does not look like the session's project")
    .action(lazily(() => import("../commands/pull.ts")));
  withSessionOptions(withRunOptions(clientCommand(program, "handoff", "move a local session to a server")))
    .argument("[session]", SESSION)
    .action(lazily(() => import("../commands/handoff.ts")));
  clientCommand(program, "shell", "open a terminal in a session's sandbox")
    .argument("<session>", NAMED)
    .option(...CWD)
    .action(lazily(() => import("../commands/shell.ts")));
  clientCommand(program, "forward", "reach a port of a session's sandbox from this machine")
    .argument("<session>", NAMED)
    .argument("<port>", "the port in the sandbox", wholeNumber(1, 65_535))
    .option("--local-port <n>", "the port here, or 0 for a free one (default: the same)", wholeNumber(0, 65_535))
    .option(...CWD)
    .action(lazily(() => import("../commands/forward.ts")));
}
