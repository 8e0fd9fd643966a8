import type { Approver } from "./approver.ts";

/**
 * Calls `sleep` each time a tool call has waited this long for its answer. A question about a host never does: the command
 * that asked is still running.
 */
export function sleepingAfter(seconds: number, approve: Approver, sleep: () => void): Approver {
  return (subject, reason, signal) => {
    const timer = subject.kind === "tool" ? setInterval(sleep, seconds * 1000) : undefined;
    return approve(subject, reason, signal).finally(() => clearInterval(timer));
  };
}
