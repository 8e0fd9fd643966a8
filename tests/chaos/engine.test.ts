import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { Cluster } from "../support/cluster.ts";
import { answer, bash, held, ofType, script } from "../support/scenario.ts";

/** A way to the engine that can be opened and cut, so that one runner alone loses it. */
async function engineLink(path: string) {
  const { socketPath, host, port } = (await connectEngine()).modem as any;
  const engine = socketPath ? { path: socketPath } : { host, port };
  const sockets: Socket[] = [];
  const server = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect({ ...engine, allowHalfOpen: true });
    for (const socket of [near, far]) sockets.push(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  function cut() {
    server.close();
    for (const socket of sockets.splice(0)) socket.destroy();
  }
  onTestFinished(cut);
  return { open: () => once(server.listen(path), "listening"), cut };
}

it("a runner takes no jobs while its engine is down, and gives up those it has", { timeout: 180_000 }, async () => {
  const second = held(bash("echo two >> log.txt"));
  const model = await script(bash("echo one >> log.txt"), second.play, bash("cat log.txt"), answer());
  const cluster = new Cluster(model.env);
  const path = join(cluster.runners.root, "engine.sock");
  const link = await engineLink(path);
  onTestFinished(() => cluster.close());
  await cluster.serve();
  const runner = (name: string, env = {}) =>
    cluster.runners.start(["runner", "--remote", cluster.url, "--name", name], { env });

  const frail = runner("frail", { DOCKER_HOST: `unix://${path}` });
  await frail.printed(/No container engine answers.*taking no jobs/);
  const run = cluster.start(["exec", "--auto", "--json", "Count."], { cwd: cluster.user.project() });
  await run.printed(/"type":"snapshot"/);
  expect(run.stdout).not.toContain("run_started");

  await link.open();
  await Promise.all([run.printed(/"type":"checkpoint"/), second.reached]);
  link.cut();
  second.release();
  await frail.printed(/taking jobs again.*taking no jobs.*job dropped/s);
  runner("sound");

  const { code, events } = await run.done();
  expect(frail.stderr.match(/job claimed/g)).toHaveLength(1);
  expect(ofType(events, "run_started").at(-1).runner).toBe("sound");
  expect(ofType(events, "rolled_back")).toHaveLength(1);
  expect([code, ofType(events, "checkpoint")[0].files]).toEqual([0, 1]);
});
