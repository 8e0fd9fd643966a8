import { Readable } from "node:stream";
import { pino } from "pino";
import { expect, it, onTestFinished, vi } from "vitest";
import type { RunnerEvent } from "../../protocol/events.ts";
import { OperatorSettings } from "../../protocol/operator.ts";
import { nodeTransport } from "../../protocol/transport.ts";
import { connectEngine } from "../../runner/engine/connect.ts";
import { JobRun } from "../../runner/jobs/job-run.ts";
import { Lease } from "../../runner/jobs/lease.ts";
import { Outbox } from "../../runner/jobs/outbox.ts";
import { Worker } from "../../runner/jobs/worker.ts";
import type { Sandbox } from "../../runner/sandbox/sandbox.ts";
import { startPlane } from "../control-plane/databases.ts";
import { cancel, claim, logOf, notice, startJob, submit } from "../control-plane/driver.ts";
import { commitAll } from "../support/agent.ts";
import { openIn, resourcesOf, testSandboxes } from "../support/sandbox.ts";
import { answer, held, script } from "../support/scenario.ts";
import { folder, startSession, useRig } from "../workspace/rig.ts";
import { Relay } from "./relay.ts";

useRig();

it("a job goes on writing after an outage that outlasted its token", async () => {
  const plane = await startPlane();
  const { job, session } = await startJob(plane);
  const [runner] = (await plane.admin.call("GET /v1/runners", {})).runners;
  const lease = new Lease(plane.runner, runner.id, job);
  onTestFinished(() => lease.end());

  await plane.close();
  const body = { batch: 1, events: [notice("held back")] };
  const appended = lease.client.call("POST /v1/jobs/{session}/events", { session, body });
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 40 * 60_000 });
  onTestFinished(() => void vi.useRealTimers());
  const back = await startPlane({
    home: plane.home,
    listen: { host: "127.0.0.1", port: Number(new URL(plane.url).port) },
  });

  expect(await appended).toEqual({ last_seq: 4 });
  await lease.client.call("POST /v1/jobs/{session}/heartbeat", { session });
  await expect(back.as(job.token).call("POST /v1/jobs/{session}/heartbeat", { session })).rejects.toThrow(/expired/);
});

it("a job keeps its lease when its connections go silent without closing", async () => {
  const plane = await startPlane({ leaseMs: 3000 });
  const link = await Relay.to(Number(new URL(plane.url).port));
  onTestFinished(() => link.close());
  const { job, session, append } = await startJob(plane);
  const lease = new Lease(plane.runner.with({ transport: nodeTransport({ url: link.url }) }), "unused", job);
  onTestFinished(() => lease.end());
  await Promise.all([1, 2, 3, 4, 5].map(() => lease.client.call("POST /v1/jobs/{session}/heartbeat", { session })));
  link.strand();

  const younger = await startJob(plane);
  expect((await claim(plane)).session).toBe(younger.session);
  expect(await append(notice("still here"))).toEqual({ last_seq: 4 });
});

it("a job holds a bounded number of events through an outage, and accounts for every request", async () => {
  const sent: any[] = [];
  const outbox = new Outbox(async (_batch, events) => sent.push(...events), expect.unreachable);
  const request = { type: "egress", host: "a.test", port: 443, reason: "", bytes_sent: 1, bytes_received: 2 } as const;
  const add = (event: RunnerEvent) => outbox.add(event, 100);
  for (let index = 0; index < 100_000; index++) {
    add({ ...request, allowed: index % 4 > 0 });
    add({ type: "tool_output", call_id: "c", text: "more" });
  }
  add(notice("kept"));
  await outbox.flush();

  expect(sent).toHaveLength(1003);
  expect(sent.at(-1)).toEqual(notice("kept"));
  const refused = sent.filter(({ allowed }) => allowed === false);
  expect(refused.reduce((sum, { count = 1 }) => sum + count, 0)).toBe(25_000);
  expect(sent.reduce((sum, { bytes_received = 0 }) => sum + bytes_received, 0)).toBe(200_000);
});

it("a runner with every slot busy stops in bounded time, though its control plane is gone", async () => {
  const plane = await startPlane();
  const turn = held(answer());
  const { url, env } = await script(turn.play);
  const { home, sandboxes, dispose } = testSandboxes();
  onTestFinished(dispose);
  const worker = new Worker({
    client: plane.runner,
    name: "busy",
    slots: 1,
    sandboxes,
    providers: OperatorSettings.parse({ providers: { openai: { base_url: url, api_key: env.OPENAI_API_KEY } } })
      .providers,
    mirrors: `${home}/mirrors`,
    network: {},
    local: false,
    log: pino({ level: "silent" }),
  });
  const working = worker.work();
  await submit(plane);
  await turn.reached;
  await plane.close();

  const drained = worker.drain(0);
  expect(await Promise.race([working.then(() => "takes no more"), drained.then(() => "drained")])).toBe(
    "takes no more",
  );
  await drained;
  await expect.poll(async () => (await resourcesOf(home)).containers, { timeout: 30_000 }).toEqual([]);
});

it("a cancel that arrives while a job is starting ends it", async () => {
  const turn = held(answer());
  const { url, env } = await script(turn.play);
  const providers = { openai: { base_url: url, api_key: env.OPENAI_API_KEY } };
  const plane = await startPlane({ operator: OperatorSettings.parse({ model: "openai/a", providers }) });
  const { job, session } = await startJob(plane, {}, { workspace: { kind: "none" } });
  await cancel(plane, session);
  const lease = new Lease(plane.runner, "unused", job);
  const run: any = new JobRun(job, lease, { providers: {} } as any);
  // As when the job has secrets to lease, or a long log to replay.
  run.secrets.lease = () => run.journal.until(() => run.journal.state.run.cancel, lease.signal);
  turn.reached.then(turn.release);

  await run.run();
  expect((await logOf(plane, session)).at(-1)).toMatchObject({ type: "run_finished", status: "cancelled" });
});

it("a restore outlives three sandboxes that are killed under it", async () => {
  const project = folder({ "a.txt": "restored\n" });
  commitAll(project);
  const session = await startSession(project);
  const { home, sandboxes, dispose } = testSandboxes();
  onTestFinished(dispose);
  const { sandbox, sh } = await openIn(sandboxes);
  const docker = await connectEngine();
  let kills = 0;
  const call: Sandbox["call"] = async (name, input, result, options) => {
    if (name !== "addPack" || kills === 3) return sandbox.call(name, input, result, options);
    const container = docker.getContainer((await resourcesOf(home)).containers[0]);
    const unfinished = sandbox.call(name, input, result, { ...options, upload: new Readable({ read() {} }) });
    kills++;
    return (await Promise.all([unfinished, container.kill()]))[0];
  };
  await session.open({ sandbox: { ...sandbox, call } });
  expect([kills, await sh("cat a.txt")]).toEqual([3, expect.stringMatching(/^restored/)]);
});
