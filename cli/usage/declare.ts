import type { Command } from "commander";

/** Loads a command's code only when it is the one being run. */
export const lazily =
  <Args extends unknown[]>(load: () => Promise<{ default: (...args: Args) => Promise<void> }>) =>
  async (...args: Args) =>
    (await load()).default(...args);

export const SESSION = "a session's id or the start of one (default: the newest)";

/** A command that talks to the local background process, or to a server. */
export const clientCommand = (parent: Command, name: string, description: string) =>
  parent
    .command(name)
    .description(description)
    .option("--remote <url>", "use this control plane, with your login or AGENT_TOKEN");

/** Runs one export of a module that is loaded only then. */
export const running = <Name extends string, Args extends unknown[]>(
  load: () => Promise<Record<NoInfer<Name>, (...args: Args) => Promise<void>>>,
  name: Name,
) => lazily(async () => ({ default: (await load())[name] }));

/** These make no sense for the local background process, which has one user. */
export const serverCommand = (parent: Command, name: string, description: string) =>
  parent
    .command(name, { isDefault: name === "list" })
    .description(description)
    .requiredOption("--remote <url>", "the control plane");

export const listing = (parent: Command, name: string, description: string) =>
  serverCommand(parent, name, description).option("--json", "print JSON lines");
