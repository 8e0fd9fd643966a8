import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "../../protocol/client.ts";
import type { Job } from "../../protocol/jobs.ts";
import { nodeTransport } from "../../protocol/transport.ts";
import { Lease } from "../../runner/jobs/lease.ts";
import { Cluster } from "../support/cluster.ts";
import { startPostgres } from "../support/postgres.ts";
import { within } from "./checks.ts";
import { modelEnv } from "./contestants.ts";
import { deferred } from "./deferred.ts";
import { memoryOf } from "./memory.ts";
import { percentile, type Report } from "./report.ts";

const SESSIONS = Number(process.env.SESSIONS ?? 1000);
const BATCH = Number(process.env.BATCH ?? 5);
const SECONDS = Number(process.env.DURATION ?? 20);
const WARM_UP_SECONDS = 5;
/** For each session. It is a little over the target, so that where the window's edges fall cannot decide the verdict. */
const EVENTS_A_SECOND = 5.1;
const TEXT_BYTES = 200;
const PERIOD_MS = (1000 * BATCH) / EVENTS_A_SECOND;

const textOf = (number: number) => String(number).padEnd(TEXT_BYTES, ".");

/** One session, with what a runner holds for it (a lease and a job stream) and one attached client. */
class Session {
  readonly appends: { started: number; stored: number }[] = [];
  /** By event. */
  readonly deliveredAt: number[] = [];
  readonly attached = deferred<void>();

  constructor(
    private readonly job: Job,
    readonly lease: Lease,
  ) {}

  async holdJobStream() {
    const { client, signal } = this.lease;
    const call = { session: this.job.session_id, query: { after: this.job.last_seq }, signal };
    for await (const event of client.follow("GET /v1/jobs/{session}/stream", call))
      assert.fail(`A runner was sent ${event.type}.`);
  }

  /** Ends at the last event, having seen each one once and in order. */
  async watch(user: Client, batches: number) {
    const call = { session: this.job.session_id, signal: this.lease.signal };
    let seq = 0;
    for await (const event of user.follow("GET /v1/sessions/{session}/stream", call)) {
      assert.equal(event.seq, ++seq);
      if (seq === this.job.last_seq) this.attached.resolve();
      if (seq <= this.job.last_seq) continue;
      assert.equal(event.type === "notice" && event.text, textOf(this.deliveredAt.length));
      if (this.deliveredAt.push(performance.now()) === batches * BATCH) return;
    }
  }

  /** Keeps to a timetable, however slow the server is, but like a runner has one append under way at most. */
  async append(firstAt: number, batches: number) {
    const { client, signal } = this.lease;
    for (let done = 0; done < batches; done++) {
      await sleep(Math.max(0, firstAt + done * PERIOD_MS - performance.now()));
      const events = Array.from({ length: BATCH }, (_, n) => ({ type: "notice", text: textOf(done * BATCH + n) }));
      const call = { session: this.job.session_id, body: { batch: done + 1, events: events as any }, signal };
      const started = performance.now();
      await client.call("POST /v1/jobs/{session}/events", call);
      this.appends.push({ started, stored: performance.now() });
    }
  }
}

async function load(cluster: Cluster, sessions: Session[]) {
  const transport = nodeTransport({ url: cluster.url });
  const { AGENT_ADMIN_TOKEN, AGENT_RUNNER_TOKEN } = cluster.server.env;
  const [user, runner] = [AGENT_ADMIN_TOKEN, AGENT_RUNNER_TOKEN].map(
    (token) => new Client({ transport, token: () => token }),
  );
  const batches = Math.ceil(((WARM_UP_SECONDS + SECONDS) * 1000) / PERIOD_MS) + 1;
  const failed = deferred<never>();
  failed.promise.catch(() => {});
  const watching: Promise<void>[] = [];

  const { id } = await runner.call("POST /v1/runners", { body: { name: "bench", slots: SESSIONS } });
  while (sessions.length < SESSIONS) {
    await user.call("POST /v1/sessions", { body: { workspace: { kind: "empty" }, prompt: { text: "Go." } } });
    const { job } = await runner.call("POST /v1/runners/{runner}/claim", { runner: id });
    const session = new Session(job!, new Lease(runner, id, job!));
    sessions.push(session);
    session.holdJobStream().catch(failed.reject);
    watching.push(session.watch(user, batches).catch(failed.reject));
    await Promise.race([session.attached.promise, failed.promise]);
  }

  const start = performance.now();
  const appending = sessions.map((session, n) => session.append(start + (n * PERIOD_MS) / SESSIONS, batches));
  await Promise.race([Promise.all([...appending, ...watching]), failed.promise]);
  return start + WARM_UP_SECONDS * 1000;
}

/** One `agent serve` on PostgreSQL, with its default durability. The load and the database share the server's cores. */
export async function fanout(report: Report) {
  const postgres = await startPostgres();
  const cluster = new Cluster({ ...modelEnv("http://127.0.0.1:1/v1"), DATABASE_URL: postgres.url });
  const sessions: Session[] = [];
  try {
    const server = await cluster.serve();
    const from = await within(SECONDS + 180, "The load", load(cluster, sessions));
    const measured = (time: number) => time >= from && time < from + SECONDS * 1000;
    const stored = sessions.flatMap(({ appends }) => appends).filter((append) => measured(append.stored));
    const delays = sessions.flatMap(({ appends, deliveredAt }) =>
      deliveredAt.flatMap((at, n) => {
        const { started } = appends[Math.floor(n / BATCH)];
        return started >= from ? at - started : [];
      }),
    );

    const put = (row: string, value: number) => report.put(row, "One control plane", value);
    const clients = put("Running sessions, each with a job stream and one attached client", sessions.length);
    put(`Events in an append, each with ${TEXT_BYTES} bytes of text`, BATCH);
    put(`Seconds measured, after ${WARM_UP_SECONDS} of warm-up`, SECONDS);
    report.atLeast("attached clients", clients, 1000);
    report.atLeast("stored events a second", put("Stored events a second", (stored.length * BATCH) / SECONDS), 5000);
    put("From an append's start to delivery, p50 (ms)", percentile(delays, 0.5));
    const p99 = put("From an append's start to delivery, p99 (ms)", percentile(delays, 0.99));
    report.atMost("p99 delivery, in ms", p99, 100);
    report.atMost("peak memory, in MiB", put("Peak memory (MiB)", memoryOf(server.child.pid!).peak), 300);
  } finally {
    for (const { lease } of sessions) lease.end();
    await cluster.close();
    await postgres.stop();
  }
}
