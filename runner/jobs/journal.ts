import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { RunnerEvent } from "../../protocol/events.ts";
import { readLog } from "../../protocol/history.ts";
import type { Job } from "../../protocol/jobs.ts";
import type { Redactor } from "../../protocol/redaction/redactor.ts";
import { serialize } from "../../protocol/storage.ts";
import { EventRedactor } from "./event-redactor.ts";
import type { Lease } from "./lease.ts";
import { Outbox } from "./outbox.ts";
import { SessionState } from "./session-state.ts";

const STREAM_DELAY_MS = 20;

/** A job's view of its session's log: what it has read, what others add, and what it writes. */
export class Journal {
  readonly state = new SessionState();
  /** The last stored event that has reached this job. */
  heard: number;
  private readonly outbox: Outbox;
  private readonly redactor: EventRedactor;
  private readonly arrivals = new EventEmitter().setMaxListeners(0);

  constructor(
    private readonly job: Job,
    private readonly lease: Lease,
    redactor: Redactor,
  ) {
    const { client, signal } = lease;
    const call = { session: job.session_id, signal, idleMs: job.lease_ms };
    this.heard = job.last_seq;
    this.redactor = new EventRedactor(redactor);
    this.outbox = new Outbox(
      (batch, events) => client.call("POST /v1/jobs/{session}/events", { ...call, body: { batch, events } }),
      (error) => lease.end(error),
    );
  }

  /** Replays the log up to the claim, then follows it for as long as the lease lasts. */
  load(): Promise<void> {
    const replayed = this.replay();
    // Opening the stream is a synced write, which the first model request should not wait behind. It can't wait for
    // a long log, though: it tells the control plane that the claim has arrived.
    Promise.race([replayed, sleep(STREAM_DELAY_MS)])
      .then(() => this.follow(replayed))
      .catch((error) => this.lease.end(error));
    return replayed;
  }

  emit(event: RunnerEvent): void {
    // Folding the stored form makes this runner's requests the same, byte for byte, as a successor's.
    const text = serialize(this.redactor.redact(event));
    const stored: RunnerEvent = JSON.parse(text);
    this.state.apply(stored);
    this.outbox.add(stored, Buffer.byteLength(text));
  }

  durable(): Promise<void> {
    return this.outbox.flush();
  }

  /** Waits until an event from somebody else makes `find` give a value. */
  async until<Found>(find: () => Found | undefined | false, signal: AbortSignal): Promise<Found> {
    for (;;) {
      const found = find();
      if (found) return found;
      await once(this.arrivals, "event", { signal }).catch(() => signal.throwIfAborted());
    }
  }

  private async replay(): Promise<void> {
    const { job, lease } = this;
    const stored = readLog(lease.client, job.session_id, { through: job.last_seq, signal: lease.signal });
    for await (const event of stored) this.state.apply(event);
  }

  private async follow(replayed: Promise<void>): Promise<void> {
    const { job, lease } = this;
    const call = { session: job.session_id, query: { after: job.last_seq }, signal: lease.signal };
    for await (const event of lease.client.follow("GET /v1/jobs/{session}/stream", call)) {
      await replayed;
      this.state.apply(event);
      this.heard = event.seq ?? this.heard;
      this.arrivals.emit("event");
    }
  }
}
