import type { Command } from "commander";
import { clientCommand, running } from "./declare.ts";

const commands = () => import("../commands/memory.ts");

export function declareMemory(program: Command): void {
  const memory = program.command("memory").description("review and edit what later sessions remember");
  const placed = (command: Command) =>
    command
      .option("--project <name>", "the project on the server")
      .option("--cwd <dir>", "the local project (default: the current directory)");

  placed(memory.command("list", { isDefault: true }))
    .description("list memories, with those that wait for review")
    .option("--remote <url>", "use this control plane, with your login or AGENT_TOKEN")
    .option("--search <words>", "only kept ones that hold any of these words")
    .option("--json", "print JSON lines")
    .action(running(commands, "list"));
  placed(clientCommand(memory, "add", "remember something about the project"))
    .argument("<text>")
    .option("--user", "about you, for every project")
    .action(running(commands, "add"));
  clientCommand(memory, "keep", "accept proposed memories").argument("<ids...>").action(running(commands, "keep"));
  placed(clientCommand(memory, "rm", "forget memories, or turn them down"))
    .argument("<ids...>")
    .action(running(commands, "remove"));
}
