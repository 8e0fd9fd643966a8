import { sizeLimits } from "../../protocol/limits.ts";
import { exitCodes, UsageError } from "../exit.ts";
import { readStdin } from "../read-stdin.ts";
import { reportResult } from "../run/report.ts";
import { runTask, type TaskOptions } from "../run/task.ts";

const TOO_LONG =
  "The prompt is over 1 MiB. Put the material in a file of the project, and name the file in the prompt.";

async function readPrompt(words: string[]): Promise<string> {
  const given = words.join(" ");
  if (given && given !== "-") return given;
  if (!given && process.stdin.isTTY) return "";
  return readStdin(sizeLimits.promptBytes, TOO_LONG);
}

export async function readTask(words: string[], options: TaskOptions): Promise<string> {
  const prompt = await readPrompt(words);
  const example = options.chat ? 'agent ask "what is a monad?"' : 'agent exec "fix the failing test"';
  if (!prompt.trim()) throw new UsageError(`There is no prompt. Give one, as in: ${example}`);
  if (options.ref && !options.repo)
    throw new UsageError("--ref needs --repo. For a directory, check the ref out there first.");
  return prompt;
}

export default async function exec(words: string[], options: TaskOptions): Promise<void> {
  const result = await runTask(await readTask(words, options), options);
  reportResult(result, options);
  process.exitCode = exitCodes[result.status];
}
