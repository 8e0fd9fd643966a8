import { type Command, Option } from "commander";
import { labelsIn } from "../labels.ts";
import { clientCommand, lazily } from "./declare.ts";
import { amountOfMoney, tokenCount } from "./values.ts";

export const withModelOptions = (command: Command) =>
  command
    .option("--model <name>", "provider/model")
    .addOption(new Option("--auto", "allow every call that policy does not forbid").conflicts("mode"))
    .addOption(
      new Option("--mode <mode>", "the permission mode").choices(["read-only", "default", "accept-edits", "auto"]),
    )
    .option("--max-cost <amount>", "the most that the session may cost", amountOfMoney)
    .option("--max-tokens <n>", "the most input and output tokens that the session may use", tokenCount);

/** What every command that runs a prompt takes. */
export const withAgentOptions = (command: Command) =>
  withModelOptions(command.option("--cwd <dir>", "the project's directory (default: this one)"));

export const withRunOptions = (command: Command) =>
  withAgentOptions(command)
    .option("--ask", "wait for approvals instead of refusing what needs one")
    .option("--json", "print events as JSON lines, ending with a result");

/** What is chosen once, when a session starts. */
export const withSessionOptions = (command: Command) =>
  command
    .option("--image <ref>", "the sandbox's image")
    .option("--project <name>", "the project on the server (default: your only one, or `default`)")
    .option("--runs-on <a,b>", "the labels that a server's runner must have", labelsIn)
    .option("--shared", "let the project's members steer the session, and its viewers read it");

export const withSourceOptions = (command: Command) =>
  command
    .addOption(new Option("--repo <url>", "work on a git URL instead of a directory").conflicts("cwd"))
    .option("--ref <ref>", "the branch, tag or commit of --repo")
    .option("--push <branch>", "when the run finishes, push the changes to this new branch of --repo");

/** What `exec` and `submit` take. */
export const withTaskOptions = (command: Command) =>
  withSourceOptions(withSessionOptions(withRunOptions(command)))
    .argument("[prompt...]", "the task; with none, or -, it is read from stdin")
    .addOption(
      new Option("--session <id>", "send a follow-up to this session").conflicts([
        "repo",
        "image",
        "project",
        "shared",
        "runsOn",
      ]),
    );

export function declareRuns(program: Command): void {
  withTaskOptions(clientCommand(program, "exec", "run one task and print the answer")).action(
    lazily(() => import("../commands/exec.ts")),
  );
  program
    .command("demo")
    .description("watch a scripted model fix a real failing test; needs no key")
    .action(lazily(() => import("../commands/demo.ts")));
}
