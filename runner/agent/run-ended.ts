import { messageOf } from "../../protocol/errors.ts";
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
