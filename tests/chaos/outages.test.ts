import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { turnNumber } from "../../cli/demo/scripted-model.ts";
import { Delivery } from "../../cli/run/delivery.ts";
import { locateTree } from "../../cli/tree/locate.ts";
import { KiB, MiB } from "../../protocol/limits.ts";
import { git, writeFiles } from "../support/agent.ts";
import { answer, bash, ofType } from "../support/scenario.ts";
import { hasServers } from "./fleet.ts";
import { countThrough, exec, printsMore, useFleet } from "./scenes.ts";

const LEASE_SECONDS = 5;
const pastTheLease = () => sleep(LEASE_SECONDS * 1200);

function expectUndisturbed(log: any[]) {
  expect(ofType(log, "run_started")).toHaveLength(1);
  expect(ofType(log, "tool_result").filter(({ outcome }) => outcome !== "ok")).toEqual([]);
}

describe.skipIf(!hasServers)("a turn goes on, on the same runner", { timeout: 180_000 }, () => {
  const fleet = useFleet({ runners: 1, slots: 1, leaseSeconds: LEASE_SECONDS });

  it("when every replica is dead for longer than a lease, and so does `agent logs --follow`", async () => {
    let viewer: any;
    const log = await countThrough(fleet, async (command) => {
      viewer = fleet.agent(["logs", "--follow", "--json"]);
      // Only its stream can bring an event that is stored after it has started to print.
      await viewer.printed(/session_created/);
      await printsMore(command, 1, "tool_result");
      await viewer.printed(new RegExp(`"seq":${Number(command.stdout.match(/(?<="seq":)\d+/g)!.at(-1)) + 10}\\b`));
      await Promise.all(fleet.replicas.map(({ process }) => process.stop("SIGKILL")));
      await pastTheLease();
      await Promise.all(fleet.replicas.map((replica) => replica.start()));
    });
    expectUndisturbed(log);
    expect((await viewer.done()).events.filter(({ seq }: any) => seq)).toEqual(log);
  });

  it("when its replica is killed or stopped, and only the other one is there", async () => {
    const [first, second] = fleet.replicas;
    const log = await countThrough(fleet, async (command) => {
      for (const [replica, signal] of [
        [first, "SIGTERM"],
        [second, "SIGKILL"],
        [first, "SIGKILL"],
      ] as const) {
        await replica.process.stop(signal);
        await printsMore(command, 3, "tool_result");
        await replica.start();
      }
    });
    expectUndisturbed(log);
  });

  it("when PostgreSQL is dead for longer than a lease", async () => {
    const { kill, restart } = fleet.postgres;
    expectUndisturbed(await countThrough(fleet, () => kill().then(pastTheLease).then(restart)));
  });

  it("when S3 is cut off: 32 checkpoints are held, and then the run waits", async () => {
    const log = await countThrough(fleet, (command) =>
      fleet.storeLink.downDuring(async () => {
        const count = (type: string) => command.stdout.split(`"type":"${type}"`).length - 1;
        const unstored = () => count("tool_result") - count("checkpoint");
        while (unstored() < 33) await printsMore(command, 1, "tool_result");
        for (let tries = 0; tries < 9; tries++) await once(fleet.storeLink, "refused");
        // The next call has run, and its capture waits for room.
        expect(unstored()).toBe(33);
      }),
    );
    expectUndisturbed(log);
  });

  it("when uploads and downloads are cut midway, and the changes still reach the user", async () => {
    const original = randomBytes(MiB);
    const project = fleet.user.project({ original });
    const [patched, delivered] = [fleet.user.project({ original }), fleet.user.project({ original })];
    const cuts: string[] = [];
    const { balancer, client, user } = fleet;
    balancer.on("cut", (direction) => cuts.push(direction)).cutAfter = 300 * KiB;
    onTestFinished(() => {
      balancer.cutAfter = undefined;
    });
    fleet.model.script = (request) => (turnNumber(request) ? answer() : bash("cp original copy"));

    const { code, events, result } = await exec(fleet, project).done();
    expect(code).toBe(0);
    expectUndisturbed(events);
    // The pack went up and down; the checkpoint and the patch went up.
    expect(cuts.splice(0)).toEqual(["up", "down", "up", "up"]);

    const diff = await fleet.agent(["diff", result.session_id]).done();
    writeFiles(patched, { patch: diff.stdout });
    git(patched, "apply", "patch");
    const tree = await locateTree(delivered);
    await new Delivery({ client, home: user.home, session: result.session_id, tree }).catchUp(events.at(-2).seq);
    expect(cuts).toEqual(["down", "down"]);
    for (const root of [patched, delivered]) expect(readFileSync(join(root, "copy")).equals(original)).toBe(true);
  });
});
