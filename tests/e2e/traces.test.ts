import { expect, onTestFinished, test } from "vitest";
import { Cluster } from "../support/cluster.ts";
import { otlpReceiver } from "../support/otlp.ts";
import { answer, bash, ownMachine, script } from "../support/scenario.ts";

test("one trace connects the CLI, the control plane and the runner, with no prompt text", async () => {
  const [model, collector] = await Promise.all([
    script(bash("echo private-command"), answer("private-answer")),
    otlpReceiver(),
  ]);
  const cluster = new Cluster({ ...model.env, ...collector.env }, collector.env);
  onTestFinished(() => cluster.close().then(collector.close));
  await cluster.serve();
  await cluster.addRunner();

  await cluster.run(["exec", "--auto", "private-prompt"], { cwd: cluster.user.project(), env: collector.env });
  const root = await collector.waitFor(({ name }) => name === "agent exec");
  for (const wanted of ["queue", "invoke_agent"]) await collector.waitFor(({ name }) => name === wanted);

  const { spans } = collector;
  expect(new Set(spans.map(({ traceId }) => traceId))).toEqual(new Set([root.traceId]));
  const orphans = spans.filter((span) => span !== root && !spans.some(({ spanId }) => spanId === span.parentSpanId));
  expect(orphans).toEqual([]);
  expect(spans.map(({ service, name }) => `${service}: ${name}`)).toEqual(
    expect.arrayContaining([
      "drydock-cli: agent exec",
      "drydock-control-plane: queue",
      "drydock-runner: sandbox.start",
      "drydock-runner: chat scripted",
      "drydock-runner: execute_tool bash",
    ]),
  );
  expect(JSON.stringify(spans)).not.toContain("private-");
});

test("a collector that is down does not change a run's outcome", async () => {
  const [model, collector] = await Promise.all([script(answer()), otlpReceiver()]);
  await collector.close();
  const machine = ownMachine({ ...model.env, ...collector.env });
  expect(await machine.run(["exec", "Go."], { cwd: machine.project() })).toMatchObject({ code: 0, stdout: "Done.\n" });
});

test("the local background process sends the control plane's spans too", async () => {
  const [model, collector] = await Promise.all([script(answer()), otlpReceiver()]);
  onTestFinished(collector.close);
  const machine = ownMachine({ ...model.env, ...collector.env });
  await machine.run(["exec", "Go."], { cwd: machine.project() });
  const run = await collector.waitFor(({ name }) => name === "invoke_agent");
  const queue = await collector.waitFor(({ name }) => name === "queue");
  const submission = await collector.waitFor(({ name }) => name === "POST /v1/sessions");
  for (const span of [run, queue]) expect(span.parentSpanId).toBe(submission.spanId);
});
