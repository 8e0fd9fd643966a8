import { type Command, Option } from "commander";
import { clientCommand, lazily } from "./declare.ts";
import { withAgentOptions, withSessionOptions } from "./runs.ts";

const load = () => import("../tui/command.ts");

const withTerminalOptions = (command: Command) =>
  withAgentOptions(command)
    .option("--remote [url]", "use this control plane (default: the one you signed in to)")
    .option("--plain", "plain lines, for a screen reader");

/** A lone word is left to be a misspelt command, which gets a suggestion. */
const opensTerminal = ([first]: string[]) => first === undefined || /^-|\s|\P{ASCII}/u.test(first);

export function declareTerminal(program: Command): void {
  withSessionOptions(withTerminalOptions(program.command("open", { isDefault: opensTerminal(process.argv.slice(2)) })))
    .description("work with the agent in this terminal; `agent` alone does the same")
    .argument("[prompt...]", "the first message, in quotes")
    .addOption(new Option("-c, --continue", "go on with this directory's latest session").conflicts("resume"))
    .option("-r, --resume [session]", "go on with a session (default: choose from a list)")
    .addOption(
      new Option("--demo", "watch a scripted model; needs no key").conflicts([
        "remote",
        "continue",
        "resume",
        "cwd",
        "model",
      ]),
    )
    .action(lazily(load));
  withTerminalOptions(program.command("attach"))
    .description("join a session in this terminal")
    .argument("[session]", "a session's id or the start of one (default: choose from a list)")
    .action(async (session, options) => (await load()).default(session ? ["attach", session] : ["attach"], options));
  clientCommand(program, "ask", "answer one question, with no tools and no sandbox")
    .argument("[question...]", "with none, or -, it is read from stdin")
    .option("--model <name>", "provider/model")
    .option("--json", "print events as JSON lines, ending with a result")
    .action(async (words, options) => (await import("../commands/exec.ts")).default(words, { ...options, chat: true }));
  program.addHelpText("after", "\nTo start: agent, agent --continue or agent --demo. More in: agent open --help");
}
