import { appendFileSync, mkdirSync, readFileSync, statSync, truncateSync } from "node:fs";
import { dirname } from "node:path";
import { z } from "zod";
import { UsageError } from "../exit.ts";
import { readLines, understood } from "./read.ts";

/** One line of a results file. */
export const Result = z.object({
  task: z.string(),
  /** Of all that the task holds, so that a changed task is not taken for the old one. */
  digest: z.string(),
  /** The options that could change the outcome. */
  settings: z.record(z.string(), z.unknown()),
  /** A digest of the user's config, as far as it could change the outcome. */
  config: z.string().optional(),
  outcome: z.enum(["verified", "unverified", "not_run"]),
  /** Why it could not run: a verdict, or the reason that the run ended with. */
  cause: z.string().optional(),
  detail: z.string().optional(),
  session: z.string().optional(),
  model: z.string().optional(),
  steps: z.int(),
  edits: z.int(),
  edit_failures: z.int(),
  input_tokens: z.int(),
  output_tokens: z.int(),
  cost_micros: z.int().nullable(),
  duration_ms: z.number(),
});
export type Result = z.infer<typeof Result>;

const FIRST_BYTES = '{"task":';

/** A crash may have left half of the last line. */
function isTorn(line: string): boolean {
  if (!FIRST_BYTES.startsWith(line.slice(0, FIRST_BYTES.length))) return false;
  try {
    JSON.parse(line);
    return false;
  } catch {
    return true;
  }
}

/** A results file, or what `--json` printed. A task's last result is the one that counts. */
export function readResults(file: string): Map<string, Result> {
  const lines = readLines(file, "results");
  if (isTorn(lines.at(-1)?.line ?? "")) lines.pop();
  const results = lines.flatMap(({ line, place }) =>
    understood(place, () => {
      const value = JSON.parse(line);
      return z.array(Result).parse(value?.results ?? [value]);
    }),
  );
  return new Map(results.map((result) => [result.task, result]));
}

function endLastLine(file: string): void {
  const bytes = readFileSync(file);
  const end = bytes.lastIndexOf("\n") + 1;
  if (isTorn(bytes.toString("utf8", end))) truncateSync(file, end);
  else appendFileSync(file, "\n");
}

/** Opens the file that an evaluation writes to, and gives what it already has. */
export function openResults(file: string, settings: Result["settings"], config?: string) {
  if (statSync(file, { throwIfNoEntry: false })?.isFile() === false)
    throw new UsageError(`${file} is not a plain file. Give --out a name like results.jsonl.`);
  mkdirSync(dirname(file), { recursive: true });
  appendFileSync(file, "");
  const earlier = readResults(file);
  const other = [...earlier.values()].find((each) => JSON.stringify(each.settings) !== JSON.stringify(settings));
  if (other)
    throw new UsageError(
      `${file} has results for other settings: ${JSON.stringify(other.settings)}. Give those to resume it, or another --out.`,
    );
  // What could not run is tried again, often after mending the config.
  if ([...earlier.values()].some((each) => each.outcome !== "not_run" && each.config && each.config !== config))
    throw new UsageError(
      `Your config or AGENT_IMAGE has changed since ${file} was written. Change it back to resume, or give another --out.`,
    );
  endLastLine(file);
  return { earlier, add: (result: Result) => appendFileSync(file, `${JSON.stringify(result)}\n`, { flush: true }) };
}
