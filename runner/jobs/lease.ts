import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../protocol/client.ts";
import { isKind, messageOf } from "../../protocol/errors.ts";
import type { Job } from "../../protocol/jobs.ts";
import { OUTAGE_PATIENCE_MS } from "../../protocol/limits.ts";

/** So that one may hang and the next still be in time. */
const BEATS_PER_LEASE = 4;
const GIVE_UP_MS = 5000;

/** A job's hold on its session. The heartbeat is a loop of its own, so a slow step never costs the lease. */
export class Lease {
  /** Speaks with the job's token, whichever is current. */
  readonly client: Client;
  private token: string;
  private readonly session: string;
  private readonly ended = new AbortController();

  constructor(runnerClient: Client, runner: string, job: Job) {
    this.token = job.token;
    this.session = job.session_id;
    const patient = runnerClient.with({ patienceMs: OUTAGE_PATIENCE_MS });
    // A lease outlasts its token when the control plane is long away, or a laptop sleeps.
    const reauthenticate = async () => {
      const call = { runner, body: { token: this.token }, signal: this.signal };
      this.token = (await patient.call("POST /v1/runners/{runner}/renew", call)).token;
    };
    this.client = patient.with({ token: () => this.token, reauthenticate });
    this.beat(job.lease_ms).catch((error) => this.end(error));
  }

  /** Aborted once this runner may no longer write to the session. */
  get signal(): AbortSignal {
    return this.ended.signal;
  }

  end(reason: unknown = new Error("The job is over.")): void {
    this.ended.abort(reason);
  }

  /** Tells the control plane why this runner cannot go on. If it cannot be told, it notices the silence. */
  async giveUp(cause: unknown): Promise<void> {
    const body = { error: messageOf(cause).slice(0, 4000), disk_full: isKind(cause, "disk_full") };
    const call = { session: this.session, body, signal: AbortSignal.timeout(GIVE_UP_MS) };
    await this.client.call("POST /v1/jobs/{session}/give-up", call).catch(() => {});
  }

  private async beat(leaseMs: number): Promise<void> {
    const { session, signal } = this;
    for (let idleMs = leaseMs / BEATS_PER_LEASE; ; ) {
      await sleep(idleMs, undefined, { signal });
      const renewed = await this.client.call("POST /v1/jobs/{session}/heartbeat", { session, signal, idleMs });
      this.token = renewed.token;
      idleMs = renewed.lease_ms / BEATS_PER_LEASE;
    }
  }
}
