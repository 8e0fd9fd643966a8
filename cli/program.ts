import { Argument, Command, InvalidArgumentError, Option } from "commander";
import manifest from "../package.json" with { type: "json" };

/** Loads a command's code only when it is the one being run. */
const lazily =
  <Args extends unknown[]>(load: () => Promise<{ default: (...args: Args) => Promise<void> }>) =>
  async (...args: Args) =>
    (await load()).default(...args);

const wholeNumber = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
};

const SESSION = "a session's id or the start of one (default: the newest)";

export function createProgram(): Command {
  const program = new Command("agent")
    .description("Run a coding agent in a sandbox, on this machine or on your team's server.")
    .version(manifest.version)
    .showHelpAfterError("Run it with --help to see how it is used.")
    .exitOverride();
  const client = (name: string, description: string, parent = program) =>
    parent.command(name).description(description).option("--remote <url>", "use this control plane, with AGENT_TOKEN");

  client("exec", "run one task and print the answer")
    .argument("[prompt...]", "the task; with none, or -, it is read from stdin")
    .option("--cwd <dir>", "the project's directory (default: this one)")
    .option("--image <ref>", "the sandbox's image")
    .option("--model <name>", "provider/model")
    .addOption(new Option("--auto", "allow every call that policy does not forbid").conflicts("mode"))
    .addOption(
      new Option("--mode <mode>", "the permission mode").choices(["read-only", "default", "accept-edits", "auto"]),
    )
    .option("--ask", "wait for approvals instead of refusing what needs one")
    .option("--json", "print events as JSON lines, ending with a result")
    .addOption(new Option("--repo <url>", "work on a git URL instead of a directory").conflicts("cwd"))
    .option("--ref <ref>", "the branch, tag or commit of --repo")
    .addOption(new Option("--session <id>", "send a follow-up to this session").conflicts(["repo", "image"]))
    .action(lazily(() => import("./commands/exec.ts")));
  program
    .command("demo")
    .description("watch a scripted model fix a real failing test; needs no key")
    .action(lazily(() => import("./commands/demo.ts")));

  client("sessions", "list sessions, newest first")
    .option("--limit <n>", "how many", wholeNumber(1, 500), 20)
    .option("--json", "print JSON lines")
    .action(lazily(() => import("./commands/sessions.ts")));
  client("logs", "print a session's transcript")
    .argument("[session]", SESSION)
    .option("-f, --follow", "keep printing until the run ends")
    .option("--json", "print the events as JSON lines")
    .action(lazily(() => import("./commands/logs.ts")));
  client("diff", "print a session's patch")
    .argument("[session]", SESSION)
    .action(lazily(() => import("./commands/diff.ts")));
  client("artifacts", "list a session's artifacts, or download one")
    .argument("[session]", SESSION)
    .argument("[name]", "the artifact to download")
    .option("-o, --output <file>", "write it here instead of to stdout")
    .option("--json", "list as JSON lines")
    .action(lazily(() => import("./commands/artifacts.ts")));
  client("cancel", "cancel a session's run")
    .argument("<session>", "a session's id or the start of one")
    .action(lazily(() => import("./commands/cancel.ts")));
  client("approve", "list a session's waiting approvals, or answer one")
    .argument("[session]", SESSION)
    .argument("[approval]", "the approval to answer")
    .addOption(
      new Option("--answer <answer>", "how far it holds")
        .choices(["once", "session", "always", "deny"])
        .default("once"),
    )
    .action(lazily(() => import("./commands/approve.ts")));

  program
    .command("accept")
    .description("list the agent's changes that wait for your yes, such as git hooks, or let them in")
    .argument("[paths...]", "the changes to let in")
    .option("--all", "let all of them in")
    .option("--discard", "drop them instead")
    .option("--cwd <dir>", "the project's directory", ".")
    .action(lazily(() => import("./commands/accept.ts")));

  program
    .command("trust")
    .description("let a project's .agent/config.yaml widen policy, name model endpoints and include ignored files")
    .addArgument(new Argument("[action]").choices(["grant", "status", "revoke"]).default("status"))
    .option("--cwd <dir>", "the project's directory", ".")
    .action(lazily(() => import("./commands/trust.ts")));

  program
    .command("serve")
    .description("run a control plane")
    .option("--port <n>", "0 picks a free one", wholeNumber(0, 65535), 7070)
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .action(lazily(() => import("./commands/serve.ts")));
  program
    .command("runner")
    .description("run a control plane's jobs on this machine, with AGENT_RUNNER_TOKEN")
    .requiredOption("--remote <url>", "the control plane")
    .option("--slots <n>", "how many jobs run at once", wholeNumber(1, 10_000), 4)
    .option("--name <name>", "its name in logs (default: the host's)")
    .action(lazily(() => import("./commands/runner.ts")));
  program
    .command("stop")
    .description("cancel local runs and stop the background process")
    .action(lazily(() => import("./commands/stop.ts")));
  client("doctor", "check what a run needs, and say how to mend what is missing").action(
    lazily(() => import("./commands/doctor.ts")),
  );
  program.command("background", { hidden: true }).action(lazily(() => import("./commands/background.ts")));
  return program;
}
