import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { shippedFile } from "../../runner/installation.ts";
import { writeFiles } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { otlpReceiver } from "../support/otlp.ts";
import { available } from "../support/programs.ts";
import { answer, bash, held, script } from "../support/scenario.ts";
import { freePort } from "../support/server-process.ts";

const alerts = shippedFile("helm/monitoring/alerts.yaml");
const dashboard = JSON.parse(readFileSync(shippedFile("helm/monitoring/dashboard.json"), "utf8"));
const queries: string[] = dashboard.panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));
const promtool = (args: string[], input?: string) => execFileSync("promtool", args, { input, encoding: "utf8" });

describe.skipIf(!available("promtool"))("monitoring", () => {
  let cluster: Cluster;
  beforeAll(() => {
    cluster = new Cluster();
  });
  afterAll(() => cluster.close());

  test("alerts fire when they should, and the dashboard's queries are valid", () => {
    expect(promtool(["test", "rules", shippedFile("tests/monitoring/alerts.yaml")])).toContain("SUCCESS");
    const rules = queries.map((expr, index) => ({ record: `panel${index}`, expr }));
    writeFiles(cluster.user.root, { "panels.yaml": JSON.stringify({ groups: [{ name: "panels", rules }] }) });
    expect(promtool(["check", "rules", join(cluster.user.root, "panels.yaml")])).toContain(`${rules.length} rules`);
  });

  test("a session with a denial and a takeover shows in the metrics, the logs and `agent runners`", async () => {
    const last = held(answer());
    const model = await script(bash("git push --force"), last.play);
    const ports = [String(await freePort()), String(await freePort())];
    const scrape = async (port: string) => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    cluster.server.configure({ server: { lease_seconds: 5 } });
    const collector = await otlpReceiver();
    onTestFinished(() => collector.close());
    const server = await cluster.serve({
      ...model.env,
      ...collector.env,
      AGENT_METRICS_PORT: ports[0],
    });
    const first = await cluster.addRunner({ AGENT_METRICS_PORT: ports[1], AGENT_RUNNER_LABELS: "GPU, eu" });

    const run = cluster.start(["exec", "--auto", "--runs-on", "gpu", "Push"], { cwd: cluster.user.project() });
    await last.reached;
    await expect.poll(() => scrape(ports[1]), { timeout: 30_000 }).toContain("drydock_sandbox_start_seconds_count 1");
    const [{ id }] = (await cluster.run(["runners", "--json"])).events;
    await cluster.user.run(["runners", "drain", id.slice(0, 8), "--remote", cluster.url]);
    expect((await cluster.run(["runners"])).stdout).toMatch(/draining +1\/4 +eu,gpu/);
    const ofRunner = await scrape(ports[1]);

    await first.stop("SIGKILL");
    await cluster.addRunner({ AGENT_RUNNER_LABELS: "gpu" });
    await server.printed(/lost its lease/);
    last.release();
    expect((await run.done()).code).toBe(0);

    const ofServer = await scrape(ports[0]);
    expect(ofServer.split("\n")).toEqual(
      expect.arrayContaining([
        'drydock_takeovers_total{cause="silent"} 1',
        'drydock_denials_total{kind="tool"} 1',
        'drydock_runs_total{status="finished"} 1',
        "drydock_queue_wait_seconds_count 2",
        "drydock_jobs_queued 0",
        "drydock_runner_slots 4",
      ]),
    );
    expect(ofServer).toMatch(/drydock_tokens_total\{kind="input"\} [1-9]/);
    for (const text of [ofServer, ofRunner]) promtool(["check", "metrics"], text);
    const used = `${queries} ${readFileSync(alerts, "utf8")}`.match(/drydock_\w+/g)!;
    expect(used.filter((name) => !`${ofServer}\n${ofRunner}`.includes(`\n${name}`))).toEqual([]);
    const { traceId } = await collector.waitFor(({ name }) => name === "queue");
    for (const { stderr } of [server, first]) expect(stderr).toContain(`"trace_id":"${traceId}"`);
  });
});
