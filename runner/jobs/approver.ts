import type { ApprovalAnswer, ApprovalSubject } from "../../protocol/events.ts";

/** Asks the people attached to a session. It answers "nobody" at once when the run has no one to ask. */
export type Approver = (
  subject: ApprovalSubject,
  reason: string,
  signal: AbortSignal,
) => Promise<ApprovalAnswer | "nobody">;
