import { type Command, Option } from "commander";
import { clientCommand, lazily, SESSION } from "./declare.ts";
import { wholeNumber } from "./values.ts";

export function declareSessions(program: Command): void {
  const sessions = clientCommand(program, "sessions", "list sessions, newest first")
    .option("--limit <n>", "how many", wholeNumber(1, 500), 20)
    .option("--json", "print JSON lines")
    .action(lazily(() => import("../commands/sessions.ts")));
  clientCommand(sessions, "search", "find sessions by the words in their titles, prompts and answers")
    .argument("<words...>", "a session must have them all")
    .option("--limit <n>", "how many (default: 20)")
    .option("--json", "print JSON lines")
    .action(lazily(() => import("../commands/search-sessions.ts")));
  clientCommand(sessions, "rename", "give a session another title")
    .argument("<session>", "a session's id or the start of one")
    .argument("<title...>")
    .action(lazily(() => import("../commands/rename-session.ts")));
  clientCommand(sessions, "export", "write a whole session as Markdown or JSON lines")
    .argument("[session]", SESSION)
    .option("-o, --output <file>", "write it here instead of to stdout")
    .option("--json", "as JSON lines (default for a file named *.jsonl)")
    .action(lazily(() => import("../commands/export-session.ts")));
  clientCommand(sessions, "rm", "delete a session, with its events and artifacts")
    .argument("<session>", "a session's id or the start of one")
    .action(lazily(() => import("../commands/delete-session.ts")));
  clientCommand(program, "logs", "print a session's transcript")
    .argument("[session]", SESSION)
    .option("-f, --follow", "keep printing until the run ends")
    .option("--json", "print the events as JSON lines")
    .action(lazily(() => import("../commands/logs.ts")));
  clientCommand(program, "artifacts", "list a session's artifacts, or download one")
    .argument("[session]", SESSION)
    .argument("[name]", "the artifact to download")
    .option("-o, --output <file>", "write it here instead of to stdout")
    .option("--json", "list as JSON lines")
    .action(lazily(() => import("../commands/artifacts.ts")));
  clientCommand(program, "cancel", "cancel a session's run")
    .argument("<session>", "a session's id or the start of one")
    .action(lazily(() => import("../commands/cancel.ts")));
  clientCommand(program, "approve", "list a session's waiting approvals, or answer one")
    .argument("[session]", SESSION)
    .argument("[approval]", "the approval to answer")
    .addOption(
      new Option("--answer <answer>", "how far it holds")
        .choices(["once", "session", "always", "deny"])
        .default("once"),
    )
    .action(lazily(() => import("../commands/approve.ts")));
}
