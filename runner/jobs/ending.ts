import { messageOf } from "../../protocol/errors.ts";
import type { EventOf } from "../../protocol/events.ts";
import { RunEnded } from "../agent/run-ended.ts";

export type Ending = Pick<EventOf<"run_finished">, "status" | "reason" | "error" | "final_text" | "held">;

export const answered = (final_text: string): Ending => ({ status: "finished", reason: "answered", final_text });

export function endingOf(error: unknown): Ending {
  const reason = error instanceof RunEnded ? error.reason : "internal_error";
  const status = reason === "cancelled" || reason === "paused" ? "cancelled" : "failed";
  return { status, reason, error: messageOf(error) || undefined, final_text: "" };
}
