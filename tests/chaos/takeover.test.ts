import { describe, expect, it } from "vitest";
import { turnNumber } from "../../cli/demo/scripted-model.ts";
import { connectEngine } from "../../runner/engine/connect.ts";
import { query } from "../support/postgres.ts";
import { ofType } from "../support/scenario.ts";
import { append, askerOf, counting } from "./counting.ts";
import { hasServers, type Service } from "./fleet.ts";
import { checkExec, exec, printsMore, useFleet } from "./scenes.ts";

async function containerRunning(runner: Service, command: string) {
  const docker = await connectEngine();
  for (const id of await runner.containers()) {
    // One of the pool's may not have started.
    const { Processes } = await docker
      .getContainer(id)
      .top()
      .catch(() => ({ Processes: [] }));
    if (Processes.flat().includes(command)) return id;
  }
  throw new Error(`No container runs ${command}.`);
}

describe.skipIf(!hasServers)("a takeover", { timeout: 180_000 }, () => {
  const fleet = useFleet({ runners: 2, slots: 1, leaseSeconds: 5 }, /no_replies/);
  const runnerNamed = (name: string) => fleet.runners.find((runner) => runner.name === name)!;

  /** Starts a session whose first command is slow, and returns once that has written its line. */
  async function startSlowCommand(rest: string) {
    const later = counting((step) => step >= 3);
    fleet.model.script = (request) =>
      turnNumber(request) > 0
        ? later(request)
        : { text: askerOf(request), calls: [append("slow", "a.txt", `; echo written; ${rest}`)] };
    const command = exec(fleet);
    await printsMore(command, 1, "tool_output");
    return { command, runner: runnerNamed((await command.printed(/"runner":"(.*?)"/))[1]) };
  }

  it("at SIGTERM lets the command end, though every slot is busy, and rolls nothing back", async () => {
    const { command, runner } = await startSlowCommand("sleep 2");
    expect(await runner.process.stop("SIGTERM")).toBe(0);
    expect(await runner.containers()).toEqual([]);
    const log = await checkExec(fleet, command);
    await runner.start();
    expect(ofType(log, "run_started")).toHaveLength(2);
    expect(ofType(log, "rolled_back")).toEqual([]);
    expect(ofType(log, "tool_result").map(({ outcome }) => outcome)).toEqual(["ok", "ok", "ok", "ok"]);
  });

  it("from a paused runner leaves it nothing to write, and it removes its sandbox when it wakes", async () => {
    const { command, runner } = await startSlowCommand("sleep 600");
    const container = await containerRunning(runner, "sleep 600");
    const isThere = async () => (await runner.containers()).includes(container);
    await runner.pausedDuring(async () => {
      await command.exited;
      expect(await isThere()).toBe(true);
    });
    await runner.process.printed(/Lease 1 on session \w+ has ended/);
    await expect.poll(isThere, { timeout: 30_000 }).toBe(false);
    const log = await checkExec(fleet, command);
    expect(ofType(log, "rolled_back")).toMatchObject([{ call_ids: ["call_0_0"] }]);
  });

  it("is tried five times for a job that kills each runner, and then the run fails with the reason", async () => {
    const restarts: Promise<void>[] = [];
    fleet.model.script = (request) => {
      restarts.push(runnerNamed(askerOf(request)).restart("SIGKILL"));
      return new Promise(() => {});
    };
    const { code, events, result } = await exec(fleet).done();
    await Promise.all(restarts);
    expect([code, ofType(events, "run_started").length]).toEqual([1, 5]);
    expect(result).toMatchObject({ reason: "runners_lost", error: expect.stringContaining("5 runners in turn died") });
  });

  it("follows an unexpected error at once, and the fifth such error is reported", async () => {
    const { url } = fleet.postgres;
    fleet.model.script = counting(() => false);
    await query(url, "alter table events add constraint no_replies check (type <> 'assistant_message') not valid");
    const { code, result } = await exec(fleet).done();
    await query(url, "alter table events drop constraint no_replies");
    expect(code).toBe(1);
    expect(result.error).toMatch(
      /^5 runners in turn could not go on .* said: The control plane met an unexpected error/,
    );
  });
});
