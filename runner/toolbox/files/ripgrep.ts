import { spawn } from "node:child_process";
import { DrydockError } from "../../../protocol/errors.ts";
import type { OperationContext } from "../operation.ts";
import { fileLimits } from "./limits.ts";

const commonFlags = [
  "--no-config",
  "--hidden",
  "--glob=!.git",
  "--no-require-git",
  "--sort=path",
  "--null",
  "--no-messages",
  "--no-ignore-messages",
];

type SearchEnd = "complete" | "full" | "timed out";

/**
 * Runs rg in `folder` and hands over its output. `consume` returns how much of the text it used, or "full" to stop rg.
 */
export async function ripgrep(
  args: string[],
  folder: string,
  { programs, signal }: OperationContext,
  consume: (text: string) => number | "full",
): Promise<{ end: SearchEnd; unused: string }> {
  signal.throwIfAborted();
  const child = spawn(programs.rg, [...commonFlags, ...args], {
    cwd: folder,
    stdio: ["ignore", "pipe", "pipe"],
    signal,
  });
  let end: SearchEnd = "complete";
  let [unused, complaint] = ["", ""];
  const stop = (reason: SearchEnd) => {
    end = reason;
    child.kill("SIGKILL");
    child.stdout.destroy();
  };
  const timer = setTimeout(stop, fileLimits.searchSeconds * 1000, "timed out");
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaint = (complaint + text).slice(0, 2000);
  });
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    if (end !== "complete") return;
    unused += text;
    const used = consume(unused);
    if (used === "full") stop("full");
    else unused = unused.slice(used);
  });
  const code = await new Promise<number | null>((resolve, reject) => {
    child.on("error", reject).on("close", resolve);
  }).finally(() => clearTimeout(timer));
  if (end === "complete" && code === null) {
    throw new DrydockError("unavailable", "The search was killed, perhaps for memory. Search a smaller folder.");
  }
  // A file that cannot be opened also gives 2, but no message.
  if (code === 2 && complaint) {
    throw new DrydockError("invalid", `${complaint.trim()}\nCorrect the pattern, or set literal to find it as it is.`);
  }
  return { end, unused };
}
