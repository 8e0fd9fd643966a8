import type { EventOf, RunnerEvent } from "../../protocol/events.ts";
import { MiB, sizeLimits } from "../../protocol/limits.ts";
import { isStored } from "../../protocol/storage.ts";

/** Long enough for a step's events to share one commit when the model is quick, too short for a person to see. */
const LINGER_MS = 20;
const BATCH_BYTES = 4 * MiB;
/** Past this many waiting events, transient ones are dropped and traffic is summed. The loop's own waits bound the rest. */
const BACKLOG = 1000;
const SUMMED = "not listed, because the control plane was away";

interface Waiting {
  event: RunnerEvent;
  bytes: number;
}

/** Sends events to the control plane in numbered batches, one at a time, so that a retry stores nothing twice. */
export class Outbox {
  private waiting: Waiting[] = [];
  private batches = 0;
  private sending: Promise<void> = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly send: (batch: number, events: RunnerEvent[]) => Promise<unknown>,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  add(event: RunnerEvent, bytes: number): void {
    if (this.waiting.length >= BACKLOG && (event.type === "egress" || !isStored[event.type])) {
      if (event.type === "egress") this.sumUp(event);
      return;
    }
    // A whole message makes the deltas still waiting pointless.
    if (event.type === "assistant_message")
      this.waiting = this.waiting.filter(({ event }) => !event.type.endsWith("_delta"));

    const last = this.waiting.at(-1);
    if ((event.type === "text_delta" || event.type === "reasoning_delta") && last?.event.type === event.type) {
      last.event = { type: event.type, text: last.event.text + event.text };
      last.bytes += bytes;
    } else this.waiting.push({ event, bytes });
    this.timer ??= setTimeout(() => this.flush().catch(this.onFailure), LINGER_MS);
  }

  /** Resolves when every event added so far is stored. After one failure, nothing more is sent. */
  flush(): Promise<void> {
    this.sending = this.sending.then(async () => {
      clearTimeout(this.timer);
      this.timer = undefined;
      for (let left = this.waiting.length; left > 0 && this.waiting.length; ) {
        const events = this.takeBatch();
        left -= events.length;
        await this.send(++this.batches, events);
      }
    });
    return this.sending;
  }

  /** Background processes go on making requests while the loop waits. */
  private sumUp({ allowed, count = 1, bytes_sent, bytes_received }: EventOf<"egress">): void {
    const sum = {
      type: "egress",
      host: "*",
      port: 0,
      allowed,
      reason: SUMMED,
      count,
      bytes_sent,
      bytes_received,
    } as const;
    const earlier = this.waiting.findLast(
      ({ event }) => event.type === "egress" && event.reason === SUMMED && event.allowed === allowed,
    )?.event;
    if (earlier?.type === "egress") {
      earlier.count = (earlier.count ?? 0) + count;
      earlier.bytes_sent += bytes_sent;
      earlier.bytes_received += bytes_received;
    } else this.waiting.push({ event: sum, bytes: JSON.stringify(sum).length });
  }

  private takeBatch(): RunnerEvent[] {
    let count = 0;
    let total = 0;
    for (const { bytes } of this.waiting) {
      total += bytes;
      if (count && (total > BATCH_BYTES || count === sizeLimits.eventBatchCount)) break;
      count += 1;
    }
    return this.waiting.splice(0, count).map(({ event }) => event);
  }
}
