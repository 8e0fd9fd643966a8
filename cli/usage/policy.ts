import { type Command, Option } from "commander";
import { clientCommand, lazily } from "./declare.ts";
import { declareGrants } from "./team.ts";

export function declarePolicy(program: Command): void {
  const policy = program.command("policy").description("see what a run may do, and why");
  clientCommand(policy, "check", "explain one decision; exits with 0 only if it is allowed")
    .argument("[target]", "HOST, HOST:PORT or a URL")
    .addOption(
      new Option("--method <method>", "of the request to a URL").conflicts(["command", "tool", "path", "mode"]),
    )
    .option("--command <text>", "a shell command")
    .option("--tool <name>", "a tool, like edit")
    .addOption(new Option("--path <path>", "the path that --tool is given").conflicts("command"))
    .addOption(
      new Option("--mode <mode>", "the permission mode").choices(["read-only", "default", "accept-edits", "auto"]),
    )
    .option("--project <name>", "the project on the server")
    .option("--cwd <dir>", "the project's directory (default: this one)")
    .option("--json", "print the decision as JSON")
    .action(lazily(() => import("../commands/policy-check.ts")));
  declareGrants(policy);
}
