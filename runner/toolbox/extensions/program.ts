import { once } from "node:events";
import { createReadStream, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { ROOT_MARK, ROOT_VARIABLE } from "../../../protocol/extension-files.ts";
import { KiB, MiB } from "../../../protocol/limits.ts";
import type { Shell } from "../shell/launcher.ts";
import { signalFamily } from "../shell/processes.ts";
import { shells } from "../shell/shells.ts";
import type { Original } from "./copies.ts";
import { pauseAllBut } from "./standstill.ts";

const MAX_STDOUT_BYTES = 4 * MiB;
const MAX_STDERR_BYTES = 64 * KiB;
/** How long output may trail the exit, when something that was left running holds the pipe. */
const LINGER_MS = 100;

export interface ProgramRequest {
  command: string;
  input: string;
  cwd: string;
  env: Record<string, string>;
  timeoutSeconds: number;
  /** It decides what the model may do, so nothing of the model's may reach it. */
  isGuard: boolean;
}

interface ProgramResult {
  /** Null unless it exited by itself. */
  code: number | null;
  stopped: "timeout" | "output" | null;
  stdout: string;
  stderr: string;
}

async function outcomeOf(shell: Shell, timeoutSeconds: number, signal: AbortSignal) {
  const chunks: Buffer[] = [];
  let size = 0;
  let stopped: ProgramResult["stopped"] = null;
  const stop = (why: ProgramResult["stopped"] = null) => {
    stopped ??= why;
    signalFamily(shell, "SIGKILL");
  };
  const cancel = () => stop();
  shell.output.on("data", (chunk: Buffer) => {
    size += chunk.length;
    if (size <= MAX_STDOUT_BYTES) chunks.push(chunk);
    else if (!stopped) stop("output");
  });
  const deadline = setTimeout(stop, timeoutSeconds * 1000, "timeout");
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);
  const { code } = await shell.exited;
  clearTimeout(deadline);
  signal.removeEventListener("abort", cancel);
  if (!shell.output.destroyed)
    await once(shell.output, "close", { signal: AbortSignal.timeout(LINGER_MS) }).catch(() => {});
  shell.output.removeAllListeners("data").resume();
  return { code: stopped ? null : code, stopped, stdout: Buffer.concat(chunks).toString() };
}

/** Runs a hook or a custom tool from a clean copy of its files. */
export async function runProgram(
  { command, input, cwd, env, timeoutSeconds, isGuard }: ProgramRequest,
  original: Original | undefined,
  signal: AbortSignal,
): Promise<ProgramResult> {
  // The shell waits to be told its script, which is written only once nothing else runs.
  const shell = await shells().startInteractive('read -r _run && . "$_run/script"', cwd, env);
  const resume = isGuard ? pauseAllBut(shell) : undefined;
  try {
    const run = mkdtempSync("/tmp/drydock-program-");
    const root = original?.cleanCopy() ?? run;
    mkdirSync(`${run}/home`);
    // Tools load code from the home folder, where the model can write.
    const home = isGuard ? ` HOME=${run}/home` : "";
    const start = `exec 2>>${run}/stderr; export PYTHONDONTWRITEBYTECODE=1 ${ROOT_VARIABLE}=${root}${home}`;
    writeFileSync(`${run}/script`, `${start}\n${command.replaceAll(ROOT_MARK, root)}\n`);
    shell.input?.end(`${run}\n${input}`, () => shell.input?.destroy());
    const outcome = await outcomeOf(shell, timeoutSeconds, signal);
    const stderr = await text(createReadStream(`${run}/stderr`, { end: MAX_STDERR_BYTES - 1 })).catch(() => "");
    rmSync(run, { recursive: true, force: true });
    return { ...outcome, stderr };
  } finally {
    shell.input?.destroy();
    resume?.();
  }
}
