import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { hasPostgres, type Postgres, query, startPostgres } from "../support/postgres.ts";
import { startPlane } from "./databases.ts";
import {
  cancel,
  claim,
  delta,
  finished,
  notice,
  openJobStream,
  read,
  refused,
  startJob,
  submit,
  until,
  watch,
} from "./driver.ts";

describe.skipIf(!hasPostgres)("replicas on PostgreSQL", () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.stop());

  async function startPair(leaseMs = 600_000) {
    const options = { databaseUrl: await postgres.createDatabase(), leaseMs };
    const [a, b] = await Promise.all([startPlane(options), startPlane(options)]);
    return { a, b, options };
  }

  it("start together, and share jobs, tokens and events", async () => {
    const { a, b } = await startPair();
    const waiting = claim(b);
    const session = await submit(a);
    const { job, send } = await waiting;
    const streams = [watch(a, session), watch(b, session)];
    for (const stream of streams) await until(stream, "run_started");

    const sent = [];
    for (let batch = 1; batch <= 20; batch++) {
      const events = [delta(`${batch}`.repeat(5000)), notice(`${batch}`.repeat(batch * 1000))];
      await send(batch, events, (batch % 2 ? a : b).as(job.token));
      sent.push(...events);
    }
    await cancel(a, session);
    for (const stream of streams) expect((await until(stream, "cancel_requested")).slice(0, -1)).toMatchObject(sent);
  });

  it("give each job to one runner when both claim at once", async () => {
    const { a, b } = await startPair();
    const claims = Array.from({ length: 20 }, (_, index) => claim(index % 2 ? a : b));
    const sessions = await Promise.all(claims.map((_, index) => submit(index % 3 ? a : b)));
    expect((await Promise.all(claims)).map((job) => job.session).sort()).toEqual(sessions.sort());
  });

  it("keep a lease whose stream moved to another replica, or whose replica shut down", async () => {
    const { a, b, options } = await startPair();
    const leaving = await startPlane(options);
    const [moved, evicted, dead] = [await startJob(a), await startJob(a), await startJob(a)];
    (await openJobStream(a, moved)).destroy();
    await openJobStream(b, moved);
    await openJobStream(leaving, evicted);
    await leaving.close();
    (await openJobStream(a, dead)).destroy();

    expect((await claim(b)).session).toBe(dead.session);
    for (const job of [moved, evicted]) expect(await job.append(notice("still here"))).toEqual({ last_seq: 4 });
  });

  it("catch up from the table on what they missed while not listening", async () => {
    const { a, b } = await startPair();
    const { session, append } = await startJob(a);
    const stream = watch(b, session);
    await until(stream, "run_started");
    await query(
      postgres.url,
      "select pg_terminate_backend(pid, 5000) from pg_stat_activity where query ~ '^(listen|show)'",
    );
    await append(notice("missed"), finished());
    expect(await until(stream, "run_finished")).toMatchObject([{ seq: 4 }, { seq: 5 }]);
  });

  it("outlive a killed database: no event, viewer or lease is lost", async () => {
    const leaseMs = 3000;
    const { a, b } = await startPair(leaseMs);
    const { session, client, send, heartbeat } = await startJob(a);
    const stream = watch(b, session);
    await send(1, [notice("before")]);
    await until(stream, "notice");

    await heartbeat();
    const expiry = Date.now() + leaseMs;
    await postgres.kill();
    await expect(a.admin.call("GET /healthz", {})).rejects.toMatchObject(refused("unavailable"));
    await expect(send(2, [notice("during")])).rejects.toMatchObject(refused("unavailable"));
    await vi.waitUntil(() => Date.now() > expiry, 10_000);
    await postgres.restart();
    // The lease's time has passed, and a sweep falls due before the runner returns.
    const back = Date.now();
    await vi.waitUntil(() => Date.now() > back + leaseMs / 4, 10_000);

    await send(2, [notice("during"), finished()], client.with({ patienceMs: 30_000 }));
    expect(await until(stream, "run_finished")).toMatchObject([{ seq: 5, text: "during" }, { seq: 6 }]);
    expect((await read(b, session)).status).toBe("finished");
  });

  it("refuse a newer stored format, and name an unreachable database", async () => {
    const { options } = await startPair();
    await query(options.databaseUrl, "insert into format values (999)");
    await expect(startPlane(options)).rejects.toThrow(/format 999.*Upgrade Drydock/);
    const missing = { databaseUrl: `${postgres.url}_missing`, log: pino({ level: "silent" }) };
    await expect(startPlane(missing)).rejects.toThrow(/does not exist.*DATABASE_URL/);
  });
});
