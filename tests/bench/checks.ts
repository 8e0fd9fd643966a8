import type { Command } from "../support/agent.ts";

/** Fails if `work` takes longer, so that a suite reaches its clean-up whatever hangs. */
export function within<Result>(seconds: number, what: string, work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`${what} took over ${seconds} s.`)), seconds * 1000);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Waits for a command, which must succeed. */
export async function succeeded(command: Command, seconds: number) {
  const outcome = await within(seconds, "A run", command.done());
  if (outcome.code !== 0) throw new Error(`A run exited with ${outcome.code}:\n${outcome.stderr.slice(-2000)}`);
  return outcome;
}
