import type { Logger } from "pino";
import { messageOf } from "../../protocol/errors.ts";
import { holdsLease, type SessionRecord } from "../sessions/record.ts";
import type { SessionStore } from "../sessions/store.ts";
import type { Database } from "../store/database.ts";
import { loseLease } from "./lifecycle.ts";

const RECONNECT_MS = 1500;
const SWEEPS_PER_LEASE = 6;

/**
 * Takes leases from runners that have gone. It blames a runner only for silence during which this replica was
 * running and in contact with the database.
 */
export class LeaseWatch {
  private steadySince = Date.now();
  private readonly timers = new Set<NodeJS.Timeout>();
  private closed = false;

  constructor(
    private readonly database: Database,
    private readonly sessions: SessionStore,
    private readonly leaseMs: number,
    private readonly log: Logger,
    private readonly afterSweep: () => void,
  ) {
    database.signals.on("reconnected", () => this.noteOutage());
    this.scheduleSweep(Date.now());
  }

  /** A runner's job stream was closed from its side. */
  noteDrop(id: string, epoch: number, connection: string): void {
    const droppedAt = Date.now();
    this.later(RECONNECT_MS, () =>
      this.takeIf(
        id,
        (session) =>
          this.steadySince <= droppedAt && holdsLease(session, epoch) && session.state.connection === connection,
      ),
    );
  }

  async takeExpired(now: number): Promise<void> {
    const leased = this.database.sql.selectFrom("sessions").select("id").where("job", "=", "leased");
    for (const { id } of await leased.where("lease_until", "<", now).execute()) {
      await this.takeIf(id, (session) => session.job === "leased" && session.lease_until < now);
    }
  }

  close(): void {
    this.closed = true;
    for (const timer of this.timers) clearTimeout(timer);
  }

  private noteOutage(): void {
    this.steadySince = Date.now();
  }

  private scheduleSweep(previous: number): void {
    const interval = this.leaseMs / SWEEPS_PER_LEASE;
    this.later(interval, async () => {
      const now = Date.now();
      // A late sweep means that this process or the database stood still, or that the machine slept.
      if (now - previous > 3 * interval) this.noteOutage();
      try {
        // Until then nothing has expired, but the query still shows whether the database answers.
        await this.takeExpired(now - this.steadySince >= this.leaseMs ? now : 0);
        this.afterSweep();
      } finally {
        this.scheduleSweep(now);
      }
    });
  }

  private takeIf(id: string, lost: (session: SessionRecord) => boolean): Promise<void> {
    return this.sessions.change(id, (draft) => {
      if (this.closed || !lost(draft.session)) return;
      this.log.warn({ session: id, runner: draft.session.runner }, "a runner lost its lease");
      loseLease(draft);
    });
  }

  private later(ms: number, work: () => Promise<void>): void {
    if (this.closed) return;
    const timer = setTimeout(() => {
      this.timers.delete(timer);
      work().catch((error) => {
        this.noteOutage();
        if (!this.closed) this.log.warn({ cause: messageOf(error) }, "cannot check leases");
      });
    }, ms);
    this.timers.add(timer);
  }
}
