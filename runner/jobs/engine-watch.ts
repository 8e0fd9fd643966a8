import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../protocol/errors.ts";
import { unlessAborted } from "../unless-aborted.ts";
import type { RunnerParts } from "./worker.ts";

const RETRY_MS = 1000;

/**
 * Keeps a runner whose container engine is down from failing jobs that another could run. A local runner has no
 * other, so it is never held back, and its runs fail with the cause.
 */
export class EngineWatch {
  private outage = new AbortController();

  constructor(private readonly parts: Pick<RunnerParts, "sandboxes" | "local" | "log">) {}

  /** Aborted from the time that the engine is found to be down, until it is back. */
  get down(): AbortSignal {
    return this.outage.signal;
  }

  /** Throws the cause if the engine cannot be used. */
  async require(): Promise<void> {
    const { sandboxes, local, log } = this.parts;
    if (local) return;
    await sandboxes.check().catch((error) => {
      if (!this.down.aborted)
        log.warn({ cause: messageOf(error) }, "taking no jobs until the container engine can be used");
      this.outage.abort(error);
      throw error;
    });
  }

  async untilUp(signal: AbortSignal): Promise<void> {
    for (;;) {
      try {
        await unlessAborted(this.require(), signal);
        break;
      } catch {
        await sleep(RETRY_MS, undefined, { signal });
      }
    }
    if (!this.down.aborted) return;
    this.outage = new AbortController();
    this.parts.log.info("the container engine can be used; taking jobs again");
  }
}
