import type { RunState } from "../../protocol/run.ts";
import type { RunLimits } from "../../protocol/settings.ts";
import { RunEnded } from "./run-ended.ts";

const nextStep = (name: keyof RunLimits) => `Send a follow-up prompt to go on, or raise limits.${name} in config.yaml.`;

export function checkLimits({ steps, usage }: RunState, limits: RunLimits): void {
  if (steps >= limits.steps) {
    throw new RunEnded("step_limit", `The run reached its limit of ${limits.steps} steps. ${nextStep("steps")}`);
  }
  if (usage.input_tokens + usage.output_tokens >= limits.tokens) {
    throw new RunEnded("token_limit", `The run reached its limit of ${limits.tokens} tokens. ${nextStep("tokens")}`);
  }
}

/** Calls `end` when the run's time is up, whatever it is doing. Gives the function that calls this off. */
export function limitTime(elapsedMs: number, limits: RunLimits, end: (ended: RunEnded) => void): () => void {
  const message = `The run reached its limit of ${limits.seconds} seconds. ${nextStep("seconds")}`;
  const timer = setTimeout(
    () => end(new RunEnded("time_limit", message)),
    Math.max(0, limits.seconds * 1000 - elapsedMs),
  );
  return () => clearTimeout(timer);
}
