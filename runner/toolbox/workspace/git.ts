import { spawn } from "node:child_process";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import type { OperationContext } from "../operation.ts";

export type GitContext = Pick<OperationContext, "programs" | "signal">;

export interface GitRun {
  /** GIT_DIR, and whatever else says where things are. */
  env: Record<string, string>;
  input?: AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string>;
}

export class GitFailure extends Error {}

/** Git's output; it throws at the end if git failed. No setting of the image, the home folder or the system is read. */
export async function* gitOutput(context: GitContext, args: string[], run: GitRun): AsyncGenerator<Buffer> {
  const child = spawn(context.programs.git, args, {
    cwd: "/",
    signal: context.signal,
    env: {
      PATH: process.env.PATH,
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_ATTR_NOSYSTEM: "1",
      GIT_NO_REPLACE_OBJECTS: "1",
      ...run.env,
    },
  });
  const ended = new Promise<number | null | Error>((resolve) => child.on("error", resolve).on("close", resolve));
  const complaint = text(child.stderr).catch(() => "");
  const fed = pipeline(Readable.from(run.input ?? []), child.stdin).catch((error: Error) => error);
  try {
    yield* child.stdout;
    const status = await ended;
    if (status instanceof Error) throw status;
    if (status === 0) return;
    const why = (await complaint).trim().slice(-1000) || (await fed)?.message || `status ${status}`;
    throw new GitFailure(`git ${args[0]} failed: ${why}`);
  } finally {
    child.kill("SIGKILL");
  }
}

/** The output holds one character per byte. */
export const git = async (context: GitContext, args: string[], run: GitRun) =>
  (await buffer(gitOutput(context, args, run))).toString("latin1");

export const shallowList = (commits: readonly string[]) => commits.map((id) => `${id}\n`).join("");
