import assert from "node:assert/strict";
import { Client } from "../../protocol/client.ts";
import { MiB } from "../../protocol/limits.ts";
import { nodeTransport } from "../../protocol/transport.ts";
import { connectEngine } from "../../runner/engine/connect.ts";
import { Cluster } from "../support/cluster.ts";
import { type ChatRequest, scriptedModel } from "../support/model.ts";
import { resourcesOf } from "../support/sandbox.ts";
import { bash } from "../support/scenario.ts";
import { within } from "./checks.ts";
import { deferred } from "./deferred.ts";
import { memoryOf } from "./memory.ts";
import { median, type Report } from "./report.ts";

const COUNT = Number(process.env.SANDBOXES ?? 50);

const markOf = ({ messages }: ChatRequest) => /mark-\d+/.exec(JSON.stringify(messages))![0];

/** What the engine charges to each running container, in MiB. */
async function containerMemory(home: string) {
  const docker = await connectEngine();
  const { containers } = await resourcesOf(home);
  const stats = containers.map((id) => docker.getContainer(id).stats({ stream: false, "one-shot": true }));
  // One that is still being started, for the pool, has no figure yet.
  return (await Promise.all(stats)).flatMap(({ memory_stats }) => memory_stats?.usage / MiB || []);
}

/**
 * Each session starts a process in its sandbox, and the model answers none of them again until all have. Each then
 * shows that its own process is still running, so no sandbox was shared, or replaced in between.
 */
export async function manySandboxes(report: Report) {
  const [allUp, released] = [deferred<void>(), deferred<void>()];
  const waiting = new Set<string>();
  const model = await scriptedModel([
    (request) => bash(`echo ${markOf(request)} >> /tmp/marks; sleep 600 >/dev/null 2>&1 & echo $! > /tmp/pid`),
    async (request) => {
      if (waiting.add(markOf(request)).size === COUNT) allUp.resolve();
      await released.promise;
      return bash("kill -0 $(cat /tmp/pid) && cat /tmp/marks");
    },
    (request) => ({ text: model.toolResults(request).at(-1)!.trim() }),
  ]);
  const cluster = new Cluster(model.env);

  async function run(client: Client, mark: string) {
    const prompt = { text: mark, settings: { mode: "auto" } } as const;
    const { session_id } = await client.call("POST /v1/sessions", { body: { workspace: { kind: "empty" }, prompt } });
    for await (const event of client.follow("GET /v1/sessions/{session}/stream", { session: session_id })) {
      if (event.type === "run_finished") return assert.equal(event.final_text, mark, JSON.stringify(event));
    }
  }

  async function measure() {
    await cluster.serve();
    const runner = cluster.runners.start(["runner", "--remote", cluster.url, "--slots", String(COUNT)]);
    await runner.printed(/runner ready/);
    const put = (row: string, value: number) => report.put(row, `${COUNT} sessions`, value);
    put("Runner, idle (MiB)", memoryOf(runner.child.pid!).now);

    const transport = nodeTransport({ url: cluster.url });
    const client = new Client({ transport, token: () => cluster.user.env.AGENT_TOKEN });
    const started = performance.now();
    const runs = Promise.all(Array.from({ length: COUNT }, (_, n) => run(client, `mark-${n}`)));
    await Promise.race([allUp.promise, runs]);
    put("From submission until each has run a command (ms)", performance.now() - started);
    put("Runner, with all of them up (MiB)", memoryOf(runner.child.pid!).now);
    const usage = await containerMemory(cluster.runners.home);
    put("One sandbox, median (MiB)", median(usage));

    released.resolve();
    await runs;
    put("Runner, peak (MiB)", memoryOf(runner.child.pid!).peak);
    report.atLeast("sandboxes at once on one runner", waiting.size, 50);
  }

  try {
    await within(300, "The sessions", measure());
  } finally {
    released.resolve();
    await cluster.close();
    await model.close();
  }
}
