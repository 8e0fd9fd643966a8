import { formatCost } from "../../protocol/money.ts";
import { print, printJson, say } from "../output/print.ts";
import { counted } from "../output/units.ts";
import { naming } from "../remote/naming.ts";
import type { Reported } from "../tree/apply.ts";
import type { Delivered } from "./outcomes.ts";
import type { TaskOptions, TaskResult } from "./task.ts";

const LISTED = 20;

function listed(heading: string, lines: string[]): string[] {
  const rest = lines.length > LISTED ? [`and ${lines.length - LISTED} more`] : [];
  return lines.length ? [[heading, ...lines.slice(0, LISTED), ...rest].join("\n    ")] : [];
}

const explain = ({ path, reason, aside }: Reported) =>
  `${path}: ${reason}${aside ? ` (the agent's version: ${aside})` : ""}`;

export const describeDelivery = ({ merged, conflicts, held, refused, branch }: Delivered) => [
  ...listed(
    "Merged with your own edits:",
    merged.map(({ path }) => path),
  ),
  ...listed("In conflict with your own edits:", conflicts.map(explain)),
  ...listed("Held back until you run `agent accept`:", held.map(explain)),
  ...listed("Not written:", refused.map(explain)),
  ...(branch ? [`The agent's commits are on the branch ${branch}.`] : []),
];

export const reportDelivery = (delivered: Delivered) => describeDelivery(delivered).forEach(say);

/** The answer goes to stdout, and all that is said about it to stderr. */
export function reportResult({ unapproved, ...result }: TaskResult, { json, remote, push }: TaskOptions): void {
  const { session_id, final_text, changed_files, error, delivered, status, pushed } = result;
  if (json) printJson({ type: "result", ...result });
  else if (final_text) print(final_text);

  if (!json) listed(`Changed ${counted(changed_files.length, "file")}:`, changed_files).forEach(say);
  if (delivered) reportDelivery(delivered);
  if (pushed) say(`Pushed ${pushed.commit.slice(0, 12)} to the branch ${pushed.branch}.`);
  else if (push && status === "finished") say("Nothing was pushed.");
  if (unapproved) {
    say(
      `Refused ${counted(unapproved, "call")} that needed approval. Run with --auto to allow such calls, or --ask to be asked.`,
    );
  }
  if (status !== "finished") say(`agent: ${error ?? "The run was cancelled."}`);
  if (json) return;
  if (result.cost_micros) say(`Cost ${formatCost(result.cost_micros)}`);
  const fetch = `agent pull ${naming(remote, session_id)}`;
  say(changed_files.length && !delivered && !pushed ? `Get the changes with: ${fetch}` : `Session ${session_id}`);
}
