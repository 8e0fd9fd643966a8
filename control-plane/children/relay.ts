import { unapprovedIn } from "../../protocol/approvals.ts";
import type { StoredEvent, ToolCall } from "../../protocol/events.ts";
import { serialize } from "../../protocol/storage.ts";
import { subtractUsage } from "../../protocol/summary.ts";
import { cancelRun, wakeRun } from "../jobs/lifecycle.ts";
import type { Draft } from "../sessions/draft.ts";
import { eventsOf } from "../sessions/log.ts";
import { narrowerMode } from "./settings.ts";
import type { Tie } from "./ties.ts";

/* What an event of one session means for its parent and for its children. Both sessions are locked. */

function forget(tie: Tie, approval: string): boolean {
  const wasAsked = tie.asked.includes(approval);
  tie.asked = tie.asked.filter((id) => id !== approval);
  return wasAsked;
}

export async function tellParent(child: Draft, parent: Draft, event: StoredEvent): Promise<void> {
  const { id, state } = child.session;
  const { tie } = state;
  if (tie?.open_since === undefined) return;
  if (event.type === "approval_requested" && parent.session.job !== null) {
    const { subject } = event;
    tie.asked.push(event.approval_id);
    parent.append({
      ...event,
      // A call's id is unique only within its session.
      subject: subject.kind === "tool" ? { ...subject, call_id: `${id}:${subject.call_id}` } : subject,
      reason: event.child ? event.reason : `For the subagent "${child.session.title}". ${event.reason}`,
      child: event.child ?? { session: id, call: await callAskedFor(child, event) },
    });
  }
  if ((event.type === "approval_resolved" || event.type === "approval_withdrawn") && forget(tie, event.approval_id)) {
    parent.append(event);
    wakeRun(parent);
  }
  if (event.type === "asleep" && child.session.job === "asleep") {
    parent.append({ type: "child_asleep", child: id, approvals: [...tie.asked] });
  }
  if (event.type !== "run_finished") return;
  for (const approval_id of tie.asked.splice(0)) parent.append({ type: "approval_withdrawn", approval_id });
  if (event.runs_again || event.held || event.seq < tie.prompt_seq) return;

  const { usage, cost_micros } = state.summary;
  const { status, reason, error, final_text, changed_files, artifacts } = event;
  parent.append({
    type: "child_ended",
    child: id,
    title: child.session.title,
    after: tie.reported.seq,
    through: event.seq,
    ...{ status, reason, error, final_text, changed_files, artifacts },
    unapproved: await unapprovedAfter(child, tie.reported.seq),
    usage: subtractUsage(usage, tie.reported.usage),
    cost_micros: cost_micros === null ? undefined : cost_micros - tie.reported.cost_micros,
  });
  tie.reported = { seq: event.seq, usage, cost_micros: cost_micros ?? 0 };
  tie.open_since = undefined;
  parent.session.open_children--;
  wakeRun(parent);
}

async function unapprovedAfter({ tx, session }: Draft, seq: number): Promise<number> {
  const since = eventsOf(tx, session.id).where("seq", ">", seq);
  // The pattern only saves reading every result.
  const rows = await since
    .where("type", "in", ["tool_result", "child_ended"])
    .where("json", "like", '%"unapproved"%')
    .execute();
  return rows.reduce((sum, { json }) => sum + unapprovedIn(JSON.parse(json)), 0);
}

/** Whoever answers should see the whole call, such as the text of an edit. */
async function callAskedFor(
  { tx, session }: Draft,
  { subject, seq }: Extract<StoredEvent, { type: "approval_requested" }>,
): Promise<ToolCall | undefined> {
  if (subject.kind !== "tool") return undefined;
  const before = eventsOf(tx, session.id).where("seq", "<", seq);
  const step = await before.where("type", "=", "assistant_message").orderBy("seq", "desc").limit(1).executeTakeFirst();
  const calls: ToolCall[] = step ? JSON.parse(step.json).tool_calls : [];
  return calls.find((call) => call.id === subject.call_id);
}

export function tellChild(parent: Draft, child: Draft, event: StoredEvent): void {
  const { session } = child;
  const { tie } = session.state;
  if (tie?.open_since === undefined || event.seq < tie.open_since || session.job === null) return;
  if (event.type === "approval_resolved" && forget(tie, event.approval_id)) {
    child.append(event);
    wakeRun(child);
  }
  if (event.type === "cancel_requested") cancelRun(child, event.author, "Its parent's run was cancelled.");
  if (event.type === "run_finished") {
    tie.asked = [];
    cancelRun(child, session.owner, "Its parent's run has ended.");
  }
  if (event.type !== "mode_changed" && event.type !== "prompt") return;
  const { author } = event;
  const mode = narrowerMode(event.type === "prompt" ? event.settings.mode : event.mode, tie.mode);
  child.append({ type: "mode_changed", mode, author });
  const cap = parent.session.state.meter?.cap;
  if (serialize(cap) === serialize(session.state.meter?.cap)) return;
  session.state.meter = { ...session.state.meter, cap };
  child.append({ type: "budget_changed", author });
}
