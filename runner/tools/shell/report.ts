import { PassThrough } from "node:stream";
import { z } from "zod";
import type { Artifact } from "../../../protocol/artifacts.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { EDGE_BYTES } from "../../toolbox/shell/output.ts";
import type { ToolContext, ToolOutput } from "../tool.ts";

export const Ending = z.object({
  code: z.int().nullable(),
  signal: z.string().max(20).nullable(),
  stopped: z.enum(["timeout", "killed", "output", "processes", "memory", "disk"]).nullable(),
  limit: z.number().nullable(),
});
type Ending = z.infer<typeof Ending>;

export const Report = z.object({
  head: z.string().max(2 * EDGE_BYTES),
  dropped: z.int().min(0),
  tail: z.string().max(EDGE_BYTES),
  file: z
    .string()
    .regex(/^[\w/-]{1,100}\/[a-z0-9][a-z0-9-]{0,40}\.log$/)
    .nullable(),
  ending: Ending.nullable(),
});
type Report = z.infer<typeof Report>;

export function describeEnding(ending: Ending | null): string {
  if (!ending) return "running";
  const { code, signal, stopped, limit } = ending;
  const exit = code === null ? `killed by ${signal}` : `exit code ${code}${signal ? ` (${signal})` : ""}`;
  switch (stopped) {
    case null:
      return exit;
    case "killed":
      return "stopped";
    case "timeout":
      return `timed out after ${limit} s and was stopped; raise timeout_seconds or use background`;
    case "output":
      return `stopped: it printed more than the output limit of ${limit} MiB; make it print less`;
    case "processes":
      return `${exit}; the sandbox reached its process limit of ${limit}; run fewer processes and threads at once`;
    case "disk":
      return `stopped: the sandbox passed its disk limit of ${limit} MiB; delete files before writing more`;
    case "memory":
      return `${exit}; a process was killed because the sandbox reached its memory limit of ${limit} MiB`;
  }
}

export const succeeded = (ending: Ending | null) => ending?.code === 0 && !ending.stopped;

const withNote = (text: string, note: string) => `${text}${text === "" || text.endsWith("\n") ? "" : "\n"}[${note}]`;

/** A report as the model reads it. The long output of a command that has ended is kept as an artifact. */
export async function present(report: Report, status: string | null, context: ToolContext): Promise<ToolOutput> {
  let output = report.head;
  if (report.dropped > 0) {
    const rest = report.file ? `read or grep the whole output in ${report.file}` : "the disk had no room for them";
    output = `${withNote(output, `${report.dropped} bytes dropped here; ${rest}`)}\n${report.tail}`;
  }
  let artifact: Artifact | undefined;
  try {
    if (report.file && report.ending) artifact = await saveOutput(report.file, context);
  } catch (error) {
    // The command has run, so its result matters more than the copy.
    output = withNote(output, `the whole output was not kept as an artifact: ${messageOf(error)}`);
  }
  return { output: (status ? withNote(output, status) : output).toWellFormed(), ...(artifact && { artifact }) };
}

function saveOutput(file: string, context: ToolContext): Promise<Artifact> {
  return context.saveArtifact(`output-${file.slice(file.lastIndexOf("/") + 1)}`, "output", outputOf(file, context));
}

/** The whole of a long output, from its file in the sandbox. */
export function outputOf(file: string, { sandbox, signal }: Pick<ToolContext, "sandbox" | "signal">) {
  return () => {
    const download = new PassThrough();
    // A failed call destroys the stream, which is how its reader learns of it.
    sandbox.call("downloadOutput", { file }, z.void(), { download, signal }).catch(() => {});
    return download;
  };
}
