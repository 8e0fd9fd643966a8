import type { StreamEvent, ToolCall } from "../../protocol/events.ts";
import { unwrapCall } from "../../protocol/on-demand.ts";
import { describeRepair } from "../../protocol/repair-outcome.ts";
import { fittedTo, oneLine } from "../../protocol/shorten.ts";
import { remarkOnWork } from "../../protocol/work-remarks.ts";
import { inert, say } from "./print.ts";

const FAILURE_LINES = 4;

const fittedLine = (text: string, width: number) => fittedTo(oneLine(text.slice(0, width * 4)), width);

export function describeCall(call: ToolCall): string {
  const { name, arguments: json } = unwrapCall(call);
  try {
    const { description, command, pattern, path, id, query } = JSON.parse(json);
    return `${name} ${fittedLine(String(command ?? pattern ?? path ?? id ?? description ?? query ?? ""), 160)}`.trimEnd();
  } catch {
    return name;
  }
}

const indented = (lines: string[]) => lines.map((line) => `    ${fittedLine(line, 300)}`);

function linesOf(event: StreamEvent): string[] {
  switch (event.type) {
    case "assistant_message":
      return event.tool_calls.length
        ? [event.text.trim(), ...event.tool_calls.map((call) => `→ ${describeCall(call)}`)]
        : [];
    case "tool_result":
      return event.outcome === "ok"
        ? []
        : indented(event.output.trimEnd().split("\n").filter(Boolean).slice(-FAILURE_LINES));
    case "todos":
      return indented(
        event.todos.map(({ status, text }) => `[${{ pending: " ", in_progress: ">", done: "x" }[status]}] ${text}`),
      );
    case "egress":
      return event.allowed ? [] : indented([`Blocked ${event.host}:${event.port}: ${event.reason}`]);
    case "model_retry":
      return [`${event.error} Trying again in ${Math.ceil(event.wait_ms / 1000)} s.`];
    case "child_started":
      return indented([`Subagent started: ${event.title} · ${event.child}`]);
    case "child_ended":
    case "plan":
    case "plan_step":
      return indented([remarkOnWork(event) ?? []].flat());
    case "grounded":
      return event.problems ?? [];
    case "rolled_back":
      return ["The runner was lost; going on from the last checkpoint."];
    case "memory_proposed":
      return indented([`Proposed for memory: ${event.text}`, `To accept it: agent memory keep ${event.memory}`]);
    case "compacted":
      return [event.summary ? "Earlier steps were summarised." : "Old tool output was cleared from the context."];
    case "asleep":
      return ["The session sleeps until the approval is answered."];
    case "hook_ran":
      return indented(
        [event.message ?? [], event.arguments ? `A hook changed it to ${event.arguments.slice(0, 200)}` : []].flat(),
      );
    case "notice":
      return [event.summary ?? event.text];
    case "mcp_server":
      return event.error ? [`The MCP server ${event.server} failed: ${event.error}`] : [];
    case "progress":
      return [event.text];
    default:
      return describeRepair(event);
  }
}

/** Shows a run on stderr: a line for each step and, on a terminal, a passing line with whatever is streaming. */
export class ProgressView {
  private live = "";

  show(event: StreamEvent): void {
    if (event.type === "text_delta" || event.type === "reasoning_delta" || event.type === "tool_output") {
      this.showLive(event.text);
      return;
    }
    const lines = linesOf(event).filter(Boolean);
    if (lines.length || event.type === "run_finished" || event.type === "approval_requested") this.clear();
    if (lines.length) say(lines.join("\n"));
  }

  clear(): void {
    if (this.live) process.stderr.write("\r\x1b[K");
    this.live = "";
  }

  private showLive(text: string): void {
    // act gives a step a terminal, but shows its output as a log.
    if (!process.stderr.isTTY || process.env.TERM === "dumb" || process.env.GITHUB_ACTIONS) return;
    this.live = (this.live + text).slice(-1000);
    const tail = inert(
      this.live
        .trimEnd()
        .split(/[\r\n]/)
        .at(-1) ?? "",
    ).slice(-(process.stderr.columns - 6));
    // Wrapping is off for the write, so wide characters cannot spill onto a second line.
    process.stderr.write(`\r\x1b[K\x1b[?7l  … ${tail.toWellFormed()}\x1b[?7h`);
  }
}
