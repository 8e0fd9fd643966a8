import { type Command, InvalidArgumentError } from "commander";

/** Loads a command's code only when it is the one being run. */
export const lazily =
  <Args extends unknown[]>(load: () => Promise<{ default: (...args: Args) => Promise<void> }>) =>
  async (...args: Args) =>
    (await load()).default(...args);

export const wholeNumber = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
};

export const SESSION = "a session's id or the start of one (default: the newest)";

/** A command that talks to the local background process, or to a server. */
export const clientCommand = (parent: Command, name: string, description: string) =>
  parent
    .command(name)
    .description(description)
    .option("--remote <url>", "use this control plane, with your login or AGENT_TOKEN");
