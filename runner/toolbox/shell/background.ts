import type { Command } from "./command.ts";

const MAX_RUNNING = 32;
const MAX_REMEMBERED = 128;

export const backgroundCommands = new Map<string, Command>();

/** Starts a command and gives its id. Ids are random, so that one from before a restart names nothing. */
export async function startInBackground(start: () => Promise<Command>): Promise<string> {
  const ended = [...backgroundCommands].filter(([, command]) => command.ending).map(([id]) => id);
  if (backgroundCommands.size - ended.length >= MAX_RUNNING) {
    throw new Error(`${MAX_RUNNING} background shells are running already. Stop one with kill_shell first.`);
  }
  if (ended[0] && backgroundCommands.size >= MAX_REMEMBERED) backgroundCommands.delete(ended[0]);
  const id = `sh_${Math.random().toString(36).slice(2, 8)}`;
  backgroundCommands.set(id, await start());
  return id;
}

export function backgroundCommand(id: string): Command {
  const command = backgroundCommands.get(id);
  if (command) return command;
  throw new Error(`There is no background shell ${id}. Shells end when a run ends; list_shells shows those there are.`);
}

/** Waits until the command has something new to say, or has ended. */
export function news(command: Command, seconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    if (command.hasUnread || command.ending) return resolve();
    const done = () => {
      clearTimeout(timer);
      command.off("output", done).off("end", done);
      signal.removeEventListener("abort", done);
      if (signal.aborted) reject(signal.reason);
      else resolve();
    };
    const timer = setTimeout(done, seconds * 1000);
    command.on("output", done).on("end", done);
    signal.addEventListener("abort", done);
  });
}
