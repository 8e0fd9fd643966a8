import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { rmSync } from "node:fs";
import { Machine } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { type ScriptedTurn, scriptedModel } from "../support/model.ts";
import { startPostgres } from "../support/postgres.ts";
import { bash } from "../support/scenario.ts";
import { succeeded, within } from "./checks.ts";
import { repository } from "./race.ts";
import { median, type Report } from "./report.ts";

const RUNS = Number(process.env.RUNS ?? 5);
const TARGET_MS = 3000;

/** A runner is killed while the model thinks. The other has a home of its own and no warm sandbox, as on another host. */
export async function takeover(report: Report) {
  const asked = new EventEmitter();
  let killed = false;
  const turns: ScriptedTurn[] = [
    bash("echo written before > kept.txt"),
    () => {
      asked.emit("request", performance.now());
      return killed ? bash("cat kept.txt src/d0/f7.js") : new Promise(() => {});
    },
    () => {
      asked.emit("result", performance.now());
      return { text: "Done." };
    },
  ];
  const [postgres, model] = await Promise.all([startPostgres(), scriptedModel(turns)]);
  const cluster = new Cluster({ ...model.env, DATABASE_URL: postgres.url });
  const cwd = repository(50);
  const hosts: Machine[] = [];

  async function addRunner() {
    const host = new Machine({ AGENT_RUNNER_TOKEN: cluster.runners.env.AGENT_RUNNER_TOKEN });
    hosts.push(host);
    const runner = host.start(["runner", "--remote", cluster.url]);
    await runner.printed(/runner ready/);
    return runner;
  }

  async function measure() {
    await cluster.serve();
    const times: number[][] = [];
    for (let holder = await addRunner(); times.length < RUNS; ) {
      killed = false;
      const thinking = once(asked, "request");
      const run = cluster.start(["exec", "--auto", "--json", "Go."], { cwd });
      await run.printed(/"type":"checkpoint".*"files":1\b/);
      await thinking;
      const other = await addRunner();

      const arrivals = Promise.all(["request", "result"].map((name) => once(asked, name)));
      killed = true;
      const killedAt = performance.now();
      await holder.stop("SIGKILL");
      await succeeded(run, 60);
      assert.match(model.toolResults().at(-1)!, /^written before\nexport const value7 = 7;/);
      times.push((await arrivals).map(([at]) => at - killedAt));
      holder = other;
    }
    return times;
  }

  try {
    const times = await within(60 + 20 * RUNS, "The takeovers", measure());
    for (const [index, name] of ["next model request", "first tool result"].entries()) {
      const taken = times.map((pair) => pair[index]);
      const row = `From SIGKILL to the other runner's ${name} (ms)`;
      report.atMost(`the ${name} after a kill`, report.put(row, `Median of ${RUNS}`, median(taken)), TARGET_MS);
      report.put(row, "Slowest", Math.max(...taken));
    }
  } finally {
    await Promise.all(hosts.map((host) => host.close()));
    await cluster.close();
    await Promise.all([postgres.stop(), model.close()]);
    rmSync(cwd, { recursive: true, force: true });
  }
}
