import type { StreamEvent, Usage } from "./events.ts";
import type { RunSettings } from "./settings.ts";
import { addUsage, noUsage } from "./summary.ts";

/** The fold of the run under way: what it was asked with and what it has used, across takeovers. */
export class RunState {
  settings: RunSettings | undefined;
  /** Moved on by the time spent asleep. */
  startedAt: number | undefined;
  steps = 0;
  usage: Usage = noUsage;
  cancel: Extract<StreamEvent, { type: "cancel_requested" }> | undefined;
  /** Goes up whenever the budgets that apply may have changed. */
  budgetChanges = 0;
  private asleepSince: number | undefined;

  apply(event: StreamEvent): void {
    switch (event.type) {
      case "prompt":
        this.settings = event.settings;
        if (event.settings.cap) this.budgetChanges += 1;
        break;
      case "mode_changed":
        this.settings &&= { ...this.settings, mode: event.mode };
        break;
      case "run_started":
        if (this.startedAt && this.asleepSince && event.at) this.startedAt += event.at - this.asleepSince;
        this.startedAt ??= event.at;
        this.asleepSince = undefined;
        break;
      case "asleep":
        this.asleepSince = event.at;
        break;
      case "assistant_message":
        this.steps += 1;
        this.usage = addUsage(this.usage, event.usage);
        break;
      case "budget_changed":
        this.budgetChanges += 1;
        break;
      case "cancel_requested":
        this.cancel = event;
        break;
      case "run_finished":
      case "forked":
        this.startedAt = undefined;
        this.steps = 0;
        this.usage = noUsage;
        this.cancel = undefined;
        break;
    }
  }
}
