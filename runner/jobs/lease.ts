import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../protocol/client.ts";
import type { Job } from "../../protocol/jobs.ts";

/** How long a job rides out an absent control plane before it gives up its sandbox. */
const OUTAGE_PATIENCE_MS = 10 * 60_000;

/** A job's hold on its session. The heartbeat is a loop of its own, so a slow step never costs the lease. */
export class Lease {
  /** Speaks with the job's token, whichever is current. */
  readonly client: Client;
  private token: string;
  private readonly ended = new AbortController();

  constructor(runnerClient: Client, job: Job) {
    this.token = job.token;
    this.client = runnerClient.with({ token: () => this.token, patienceMs: OUTAGE_PATIENCE_MS });
    this.beat(job).catch((error) => this.end(error));
  }

  /** Aborted once this runner may no longer write to the session. */
  get signal(): AbortSignal {
    return this.ended.signal;
  }

  end(reason: unknown = new Error("The job is over.")): void {
    this.ended.abort(reason);
  }

  private async beat({ session_id: session, lease_ms }: Job): Promise<void> {
    const { signal } = this;
    for (;;) {
      await sleep(lease_ms / 3, undefined, { signal });
      ({ token: this.token, lease_ms } = await this.client.call("POST /v1/jobs/{session}/heartbeat", {
        session,
        signal,
      }));
    }
  }
}
