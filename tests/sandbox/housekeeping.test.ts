import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { unlessMissing } from "../../runner/engine/failures.ts";
import { builtFile } from "../../runner/installation.ts";
import { createDockerSandboxes } from "../../runner/sandbox/docker/index.ts";
import { labelNames, removeVolume } from "../../runner/sandbox/docker/resources.ts";
import { holdSlots } from "../../runner/sandbox/docker/slots.ts";
import { ensureToolboxVolume } from "../../runner/sandbox/docker/toolbox-volume.ts";
import { MAX_VOLUMES } from "../../runner/sandbox/pool.ts";
import { importBusybox, outputOf, quiet, uniqueName } from "../images/fixtures.ts";
import { available } from "../support/programs.ts";
import { openIn, resourcesOf, testSandboxes } from "../support/sandbox.ts";

const docker = await connectEngine();

function fresh(poolSize = 0) {
  const made = testSandboxes({ poolSize });
  onTestFinished(made.dispose);
  return made;
}

function anotherRunner(home: string) {
  const sandboxes = createDockerSandboxes({ home, log: console, poolSize: 0 });
  onTestFinished(() => sandboxes.close());
  return sandboxes;
}

/** Starts a runner in a process of its own, and gives its container. */
async function runnerProcess(home: string, digest: string) {
  const outfile = builtFile("runner-process.mjs");
  const entryPoints = [join(import.meta.dirname, "runner-process.ts")];
  await build({ entryPoints, outfile, bundle: true, platform: "node", format: "esm", packages: "external" });
  const before = (await resourcesOf(home)).containers;
  const child = spawn(process.execPath, [outfile, home, digest], { stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void child.kill());
  await once(child.stdout, "data");
  const id = (await resourcesOf(home)).containers.find((each) => !before.includes(each))!;
  return { container: docker.getContainer(id), kill: () => child.kill("SIGKILL") && once(child, "exit") };
}

test("the engine is told the limits, and keeps no log of the pipe", async () => {
  const { home, sandboxes } = fresh();
  await openIn(sandboxes, { limits: { cpus: 100_000, memory_mib: 256, processes: 100 } });
  const { HostConfig, Mounts } = await docker.getContainer((await resourcesOf(home)).containers[0]!).inspect();
  expect(HostConfig).toMatchObject({
    NanoCpus: (await docker.info()).NCPU * 1e9,
    Memory: 256 << 20,
    MemorySwap: 256 << 20,
    PidsLimit: 100,
    LogConfig: { Type: "none" },
  });
  expect(Mounts.filter(({ RW }) => RW).map(({ Destination }) => Destination)).toEqual(["/sandbox"]);
});

test("the pool has a container ready for the last key and for a new one, and stays bounded", async () => {
  const { home, sandboxes } = fresh(2);
  const containers = async () => (await resourcesOf(home)).containers;
  const first = await openIn(sandboxes, { volumeKey: "known" });
  const [used] = await containers();
  await first.sandbox.release();
  await expect
    .poll(containers, { timeout: 30_000 })
    .toSatisfy((ids: string[]) => ids.length === 2 && !ids.includes(used!));
  const waiting = await containers();
  const boxes = await Promise.all(["known", "new"].map((volumeKey) => openIn(sandboxes, { volumeKey })));
  for (const { sh } of boxes)
    expect(waiting).toContain(/\w{64}(?=\/hostname)/.exec(await sh("cat /proc/self/mountinfo"))?.[0]);

  for (const { sandbox } of boxes) await sandbox.release();
  await expect
    .poll(containers, { timeout: 30_000 })
    .toSatisfy((ids: string[]) => ids.length === 2 && !ids.some((id) => waiting.includes(id)));
  await sandboxes.close();
  expect(await resourcesOf(home)).toEqual({ containers: [], volumes: [expect.any(String), expect.any(String)] });
});

test("the least recently used volume goes, and one that was pruned is made again", async () => {
  const { home, sandboxes } = fresh();
  const { own } = holdSlots(home);
  const name = (number: number) => `drydock-test-${own.id}-${number}`;
  for (let number = 0; number <= MAX_VOLUMES; number++) own.record(name(number), `key ${number}`);
  own.release();
  const Labels = { [labelNames.slot]: own.id, [labelNames.home]: home };
  for (const number of [1, 2]) await docker.createVolume({ Name: name(number), Labels });
  const { sh } = await openIn(sandboxes, { volumeKey: "key 0" });
  await sh("touch writable");
  await sandboxes.close();
  expect((await resourcesOf(home)).volumes.sort()).toEqual([name(0), name(2)]);
});

test("when a runner dies, its container removes itself and its volume is found again", async () => {
  const { home, sandboxes } = fresh();
  const digest = await fresh().sandboxes.resolveImage(null, quiet, new AbortController().signal);
  const runner = await runnerProcess(home, digest);
  await runner.kill();
  await unlessMissing(runner.container.wait({ condition: "removed" }));
  const { sh } = await openIn(sandboxes, { volumeKey: "crashed" });
  expect(await sh("cat ~/note")).toBe("from before the crash");
});

test("a runner reaps the orphans of its home's dead runners, and nothing else", async () => {
  const { home, sandboxes } = fresh();
  const [neighbour, stranger] = await Promise.all([openIn(sandboxes), openIn(fresh().sandboxes)]);
  for (const { sh } of [neighbour, stranger]) await sh("touch /tmp/same-container");
  const dead = [await runnerProcess(home, neighbour.digest), await runnerProcess(home, neighbour.digest)];
  const kept = await resourcesOf(home);
  for (const { container, kill } of dead) {
    // Frozen, it cannot notice that its runner has gone.
    await container.pause();
    await docker.createVolume({ Labels: (await container.inspect()).Config.Labels });
    await kill();
  }
  expect((await resourcesOf(home)).containers).toHaveLength(3);

  await anotherRunner(home).resolveImage(null, quiet, new AbortController().signal);
  const left = await resourcesOf(home);
  expect(left.containers).toHaveLength(1);
  expect(left.volumes.sort()).toEqual(kept.volumes.sort());
  for (const { sh } of [neighbour, stranger]) expect(await sh("ls /tmp")).toBe("same-container\n");
});

test.skipIf(!available("busybox"))(
  "racing runners agree on one copy of the toolbox, and replace a lost one",
  async () => {
    const name = await importBusybox(docker, uniqueName(), { links: ["bin/sh", ".drydock/tool"], changes: ["CMD sh"] });
    const { Id } = await docker.getImage(name).inspect();
    const volumes = async () =>
      (await docker.listVolumes({ filters: { label: [`${labelNames.toolbox}=${Id}`] } })).Volumes.map(
        ({ Name }) => Name,
      );
    onTestFinished(async () => {
      for (const volume of await volumes()) await removeVolume(docker, volume);
    });
    const ensure = async () => (await ensureToolboxVolume(docker, Id, {})).name;
    const winners = new Set(await Promise.all([ensure(), ensure(), ensure()]));
    expect(winners.size).toBe(1);
    expect(await volumes()).toHaveLength(2);

    await removeVolume(docker, [...winners][0]!);
    const HostConfig = { Binds: [`${await ensure()}:/copy:nocopy`] };
    expect(await outputOf(docker, Id, ["sh", "-c", "echo /copy/*"], { HostConfig })).toBe(
      "/copy/hosts /copy/passwd /copy/tool",
    );
  },
);
