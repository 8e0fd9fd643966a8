import type { EventBody, EventType, StoredEvent } from "./events.ts";
import { noUsage } from "./summary.ts";
import { type Step, Timeline } from "./timeline.ts";

/** A fork takes the conversation and the files. Who ran them, what was allowed and what it cost stay with the parent. */
const parentsOwn = new Set<EventType>([
  "run_started",
  "mode_changed",
  "cancel_requested",
  "approval_requested",
  "approval_resolved",
  "approval_withdrawn",
  "tool_started",
  "egress",
  "asleep",
  "budget_changed",
]);

/** The log that a fork starts with, to be numbered from 1. With no step, it is the whole session's. */
export function forkLog(parent: string, log: StoredEvent[], at: Step | undefined): EventBody[] {
  const kept = log.flatMap((event) => (parentsOwn.has(event.type) ? [] : at ? asOf(at, event) : event));
  const cut = at ? withFilesOf(at, kept, log) : kept;
  const answered = new Set(cut.flatMap((event) => (event.type === "tool_result" ? event.call_id : [])));
  const prompts: { was: number; seq: number }[] = [];
  const events = cut.map(({ seq: was, at: _time, ...event }, index): EventBody => {
    if (event.type === "prompt") prompts.push({ was, seq: index + 1 });
    if (event.type !== "assistant_message") return event;
    const saw_seq = prompts.findLast((prompt) => prompt.was <= event.saw_seq)?.seq ?? 0;
    return {
      ...event,
      saw_seq,
      usage: noUsage,
      cost_micros: 0,
      tool_calls: event.tool_calls.filter(({ id }) => answered.has(id)),
    };
  });
  return [...events, { type: "forked", parent, step: answered.size }];
}

/** What is left of an event at a step. Some that came later still describe it. */
function asOf(step: Step, event: StoredEvent): StoredEvent[] {
  if (event.seq <= step.seq || event.type === "session_created") return [event];
  if (event.type === "image_pinned" || event.type === "service_pinned") return [event];
  if (event.type === "step_named") return event.step <= step.number ? [event] : [];
  if (step.number > 0) return [];
  // The start has no conversation, but has what the first prompt said of the workspace.
  if (event.type === "grounded") return [event];
  if (event.type !== "prompt" || event.seq !== 2 || !event.grounding) return [];
  return [
    { type: "grounded", grounding: event.grounding, config: event.settings.project, seq: event.seq, at: event.at },
  ];
}

/** A step's files are logged after its result, so the log is read on as far as they are. */
function withFilesOf(step: Step, kept: StoredEvent[], log: StoredEvent[]): StoredEvent[] {
  const timeline = new Timeline();
  for (const event of kept) timeline.apply(event);
  const late: StoredEvent[] = [];
  for (const event of log.slice(step.seq)) {
    const arrived = timeline.current.number === step.version.number;
    if (arrived && timeline.lastStored >= step.number) break;
    if (event.type === "run_finished" || event.type === "rolled_back" || event.type === "forked") {
      if (arrived) break;
    } else if (event.type === "snapshot" || event.type === "checkpoint") {
      timeline.apply(event);
      late.push(event);
    }
  }
  return [...kept, ...late];
}
