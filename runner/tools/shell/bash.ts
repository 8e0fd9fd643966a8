import { Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { z } from "zod";
import { MiB } from "../../../protocol/limits.ts";
import { LIVE_INTERVAL_MS, LIVE_LENGTH } from "../../toolbox/shell/live.ts";
import { defineTool, type ToolContext } from "../tool.ts";
import { describeEnding, present, Report, succeeded } from "./report.ts";

const DEFAULT_TIMEOUT_SECONDS = 120;
const MAX_TIMEOUT_SECONDS = 86_400;
const LIVE_BURST = 10;

/** The toolbox paces live output. It is not trusted to, so whatever comes faster is dropped. */
export function liveOutput({ callId, emit }: Pick<ToolContext, "callId" | "emit">): Writable {
  const decoder = new StringDecoder();
  let paidUntil = 0;
  return new Writable({
    write(chunk: Buffer, _encoding, done) {
      const now = performance.now();
      if (paidUntil - now < LIVE_BURST * LIVE_INTERVAL_MS) {
        paidUntil = Math.max(paidUntil, now) + LIVE_INTERVAL_MS / 2;
        emit({ type: "tool_output", call_id: callId, text: decoder.write(chunk).slice(-LIVE_LENGTH).toWellFormed() });
      }
      done();
    },
  });
}

export const bash = defineTool({
  name: "bash",
  description:
    "Run a shell command in the sandbox and get its stdout and stderr. Each call is a new shell in the working " +
    "directory, with no terminal or stdin. Long output is cut in the middle and saved whole to a file.",
  parameters: z.object({
    command: z
      .string()
      .max(MiB)
      .refine((command) => !command.includes("\0"), "a command cannot hold a NUL character"),
    timeout_seconds: z
      .number()
      .positive()
      .max(MAX_TIMEOUT_SECONDS)
      .optional()
      .describe(`Default ${DEFAULT_TIMEOUT_SECONDS}; none in the background`),
    background: z.boolean().optional().describe("Return a shell_id at once. For servers and interactive programs"),
  }),
  effect: "execute",
  subject: ({ command }) => ({ command }),
  async run({ command, timeout_seconds, background }, context) {
    const { sandbox, cwd, signal } = context;
    if (background) {
      const request = { command, cwd, timeoutSeconds: timeout_seconds ?? null };
      const id = await sandbox.call("startShell", request, z.string().regex(/^\w{1,20}$/), { signal });
      return { output: `Started background shell ${id}. Read its output with bash_output.` };
    }
    const request = { command, cwd, timeoutSeconds: timeout_seconds ?? DEFAULT_TIMEOUT_SECONDS };
    const report = await sandbox.call("runCommand", request, Report, { signal, download: liveOutput(context) });
    const failed = !succeeded(report.ending);
    return { ...(await present(report, failed ? describeEnding(report.ending) : null, context)), failed };
  },
});
