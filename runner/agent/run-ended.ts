import { FULL_DISK_ADVICE, messageOf } from "../../protocol/errors.ts";
import type { EndReason } from "../../protocol/events.ts";

/** Ends a run before the model has answered. The message gives the cause and the next step. */
export class RunEnded extends Error {
  constructor(
    readonly reason: EndReason,
    message: string,
  ) {
    super(message);
  }
}

/** For `.catch`: says which part of the run a failure belongs to, unless that is already known. */
export const endsRunAs =
  (reason: EndReason) =>
  (error: unknown): never => {
    throw error instanceof RunEnded ? error : new RunEnded(reason, messageOf(error));
  };

/** How Node, the C library, git and SQLite say it, and how the control plane does. */
const NO_ROOM = /ENOSPC|no space left on device|out of diskspace|disk .*is full/i;

/** A full disk surfaces in whichever program wrote next. This gives it one reason and one piece of advice. */
export function namingFullDisk<Ending extends { reason: EndReason; error?: string | undefined }>(
  ending: Ending,
): Ending {
  const { reason, error = "" } = ending;
  if ((reason !== "sandbox_error" && reason !== "workspace_error") || !NO_ROOM.test(error)) return ending;
  const advised = error.includes(FULL_DISK_ADVICE) ? error : `${error}\nThe runner's disk is full. ${FULL_DISK_ADVICE}`;
  return { ...ending, reason: "disk_full", error: advised };
}
