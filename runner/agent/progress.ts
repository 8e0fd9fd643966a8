import { createHash } from "node:crypto";
import type { RunnerEvent, StreamEvent } from "../../protocol/events.ts";
import { RunEnded } from "./run-ended.ts";

const WARN_AT_REPEATS = 8;
const STOP_AT_REPEATS = 16;

/** Notices a model that has stopped getting anywhere: it says nothing, or repeats a step to the same effect. */
export class Progress {
  private silences = 0;
  private repeats = 0;
  private previousStep = "";
  private step = createHash("sha1");
  private openCalls = 0;

  apply(event: StreamEvent): void {
    if (event.type === "prompt") {
      this.silences = 0;
      this.repeats = 0;
    } else if (event.type === "assistant_message") {
      this.silences = event.text.trim() || event.tool_calls.length ? 0 : this.silences + 1;
      this.openCalls = event.tool_calls.length;
      this.step = createHash("sha1").update(
        JSON.stringify(event.tool_calls.map((call) => [call.name, call.arguments])),
      );
    } else if (event.type === "tool_result" && this.openCalls > 0) {
      this.step.update(event.output);
      if (--this.openCalls > 0) return;
      const step = this.step.digest("hex");
      this.repeats = step === this.previousStep ? this.repeats + 1 : 1;
      this.previousStep = step;
    }
  }

  check(emit: (event: RunnerEvent) => void): void {
    if (this.silences > 1) {
      throw new RunEnded(
        "no_answer",
        "The model twice replied with neither text nor a tool call. Try again, or use another model.",
      );
    }
    if (this.repeats >= STOP_AT_REPEATS) {
      throw new RunEnded(
        "repeating",
        `The model made the same call with the same result ${this.repeats} times. Send a follow-up prompt with a hint, or use another model.`,
      );
    }
    if (this.silences)
      emit({ type: "notice", text: "Your last reply was empty. Go on with the task, or give your final answer." });
    else if (this.repeats === WARN_AT_REPEATS) {
      emit({
        type: "notice",
        text: `You have made the same call with the same result ${this.repeats} times. Change your approach, or say what blocks you.`,
      });
    }
  }
}
