import type { ApprovalAnswer, ApprovalSubject, EventBody, EventOf, EventType } from "./events.ts";

/** Subjects with the same key are covered by the same lasting answer. */
export const grantKey = (subject: ApprovalSubject) =>
  subject.kind === "host" ? `host ${subject.host}:${subject.port}` : `tool ${subject.tool} ${subject.scope}`;

export const describeAsked = (subject: ApprovalSubject) =>
  subject.kind === "host" ? `a connection to ${subject.host}:${subject.port}` : `${subject.tool}: ${subject.scope}`;

/** How many calls an event says were refused because nobody could be asked. */
export function unapprovedIn(event: EventBody): number {
  if (event.type === "child_ended") return event.unapproved;
  return event.type === "tool_result" && event.outcome === "unapproved" ? 1 : 0;
}

/** All that `Approvals` reads. */
export const APPROVAL_EVENTS: readonly EventType[] = [
  "approval_requested",
  "approval_resolved",
  "approval_withdrawn",
  "run_finished",
];

/** The fold of a session's approvals. */
export class Approvals {
  readonly pending = new Map<string, EventOf<"approval_requested">>();
  readonly answers = new Map<string, ApprovalAnswer>();
  readonly granted = new Set<string>();

  private readonly byCall = new Map<string, string>();
  /** An answer may be stored just before a runner's withdrawal, and reach that runner after it. */
  private readonly unanswered = new Map<string, ApprovalSubject>();

  /** The id of the question already put for this call, or still open for this host. */
  questionFor(subject: ApprovalSubject): string | undefined {
    if (subject.kind === "tool") return this.byCall.get(subject.call_id);
    return [...this.pending.values()].find((open) => !open.child && grantKey(open.subject) === grantKey(subject))
      ?.approval_id;
  }

  apply(event: EventBody): void {
    if (event.type === "approval_requested" && !this.answers.has(event.approval_id)) {
      this.pending.set(event.approval_id, event);
      this.unanswered.set(event.approval_id, event.subject);
      if (event.subject.kind === "tool") this.byCall.set(event.subject.call_id, event.approval_id);
    } else if (event.type === "approval_resolved") {
      const subject = this.unanswered.get(event.approval_id);
      if (!subject) return;
      this.unanswered.delete(event.approval_id);
      this.pending.delete(event.approval_id);
      this.answers.set(event.approval_id, event.answer);
      if (event.answer === "session" || event.answer === "always") this.granted.add(grantKey(subject));
    } else if (event.type === "approval_withdrawn") {
      this.pending.delete(event.approval_id);
    } else if (event.type === "run_finished") {
      this.unanswered.clear();
      this.pending.clear();
    }
  }
}
