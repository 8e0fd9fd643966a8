import { channel } from "node:diagnostics_channel";

/** What the client did. It has no field that could hold a prompt, an answer, a path or a name. */
export type Timing =
  | { kind: "request"; route: string; status: number | "failed"; duration_ms: number }
  | { kind: "event"; type: string; seq?: number };

/** Found by its name, so it is one channel however many bundles hold this file. */
export const timings = channel("drydock.timings");

export function noteTiming(timing: Timing): void {
  if (timings.hasSubscribers) timings.publish(timing);
}
