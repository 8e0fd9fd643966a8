import { z } from "zod";
import { MiB } from "../../../protocol/limits.ts";
import { defineTool, type ToolContext } from "../tool.ts";
import { describeEnding, Ending, present, Report } from "./report.ts";

const ShellId = z.string().max(100);
const WaitSeconds = z.number().min(0).max(600).optional().describe("How long to wait for output. Default 1");

async function readShell(id: string, waitSeconds: number | undefined, context: ToolContext) {
  const { sandbox, signal } = context;
  const report = await sandbox.call("readShell", { id, waitSeconds: waitSeconds ?? 1 }, Report, { signal });
  return present(report, describeEnding(report.ending), context);
}

export const bashOutput = defineTool({
  name: "bash_output",
  description: "Get a background shell's new output and its status.",
  parameters: z.object({ shell_id: ShellId, wait_seconds: WaitSeconds }),
  effect: "read",
  run: ({ shell_id, wait_seconds }, context) => readShell(shell_id, wait_seconds, context),
});

export const writeStdin = defineTool({
  name: "write_stdin",
  description: "Send text to a background shell's stdin and get its new output. Include any newline.",
  parameters: z.object({
    shell_id: ShellId,
    text: z.string().max(MiB),
    close: z.boolean().optional().describe("Then send end-of-file"),
    wait_seconds: WaitSeconds,
  }),
  effect: "execute",
  // The reader may be a shell, so the text is judged as a command.
  subject: ({ text }) => ({ command: text }),
  async run({ shell_id: id, text, close = false, wait_seconds }, context) {
    await context.sandbox.call("writeShell", { id, text, close }, z.void(), { signal: context.signal });
    return readShell(id, wait_seconds, context);
  },
});

const Listing = z.array(z.object({ id: ShellId, command: z.string().max(200), ending: Ending.nullable() })).max(200);

export const listShells = defineTool({
  name: "list_shells",
  description: "List the background shells.",
  parameters: z.object({}),
  effect: "read",
  async run(_args, { sandbox, signal }) {
    const shells = await sandbox.call("listShells", undefined, Listing, { signal });
    const lines = shells.map(
      ({ id, command, ending }) => `${id} [${describeEnding(ending)}] ${JSON.stringify(command)}`,
    );
    return { output: lines.join("\n").toWellFormed() || "There are no background shells." };
  },
});

export const killShell = defineTool({
  name: "kill_shell",
  description: "Stop a background shell and all it started.",
  parameters: z.object({ shell_id: ShellId }),
  effect: "execute",
  async run({ shell_id: id }, context) {
    const report = await context.sandbox.call("killShell", { id }, Report, { signal: context.signal });
    return present(report, describeEnding(report.ending), context);
  },
});
