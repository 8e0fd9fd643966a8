import { existsSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { chooseEvictions } from "../../runner/sandbox/eviction.ts";
import { writeFiles } from "../support/agent.ts";
import { resourcesOf } from "../support/sandbox.ts";
import { ownMachine } from "../support/scenario.ts";
import { files, INSTALL, obedientModel, prompter, STAMP } from "./rig.ts";

test("eviction spares what is in use, strands nothing, and stops once the rest fits", () => {
  const one = fc.record({ usedAt: fc.nat(100), bytes: fc.nat(100), inUse: fc.boolean(), over: fc.option(fc.nat(2)) });
  const limits = fc.record({ bytes: fc.nat(600), ageMs: fc.nat(200) });
  const property = fc.property(fc.array(one, { maxLength: 12 }), limits, (drawn, limits) => {
    const caches = drawn.map((cache, n) => ({
      ...cache,
      name: `${n}`,
      over: n > 2 ? cache.over?.toString() : undefined,
    }));
    const gone = chooseEvictions(caches, limits, 100);
    const kept = caches.filter((cache) => !gone.includes(cache));
    const total = (some: typeof caches) => some.reduce((sum, { bytes }) => sum + bytes, 0);
    const isOld = ({ usedAt }: { usedAt: number }) => 100 - usedAt >= limits.ageMs;
    const free = kept.filter(({ name, inUse }) => !inUse && !kept.some((other) => other.over === name && other.inUse));
    expect(gone.filter(({ inUse }) => inUse)).toEqual([]);
    expect(kept.filter(({ over }) => gone.some(({ name }) => name === over))).toEqual([]);
    expect(free.filter(isOld)).toEqual([]);
    if (total(kept) > limits.bytes) expect(free).toEqual([]);
    if (total(caches) <= limits.bytes && !caches.some(isOld)) expect(gone).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("agent prune frees unused volumes, with a runner up or not, and leaves a running session and other homes", async () => {
  const [reached, released] = [gate(), gate()];
  const model = await obedientModel((output) => {
    if (!output.includes("waiting")) return;
    reached.open();
    return released.opened;
  });
  const [machine, neighbour] = [ownMachine(), ownMachine()];
  const setup = `${INSTALL}; head -c 3145728 /dev/zero > ~/large`;
  const [idle, busy] = [1, 2].map(() => prompter(machine, machine.project(files({ setup })), model.env));
  const prune = async (...flags: string[]) => (await machine.run(["prune", ...flags])).stdout;
  await Promise.all([idle("true"), prompter(neighbour, neighbour.project(), model.env)("true")]);
  await neighbour.run(["stop"]);
  const theirs = await resourcesOf(neighbour.home);
  const running = busy(`${STAMP}; echo waiting | tee new.txt`);
  await reached.opened;

  machine.configure({ cache: { mib: 1 } });
  expect(await prune()).toMatch(
    /^Removed 1 workspace volume: 0\.\d MiB\nRemoved 1 set-up result: 3\.0 MiB\nFreed 3\.\d MiB\.\n$/,
  );
  released.open();
  expect(await running).toMatchObject({ code: 0, changed: ["new.txt"] });
  expect((await busy("true")).ranSetup).toBe(false);

  await machine.run(["stop"]);
  expect(await prune("--all")).toMatch(/^Removed 2 workspace volumes: .*\nRemoved 1 set-up result/);
  expect(await resourcesOf(machine.home)).toEqual({ containers: [], volumes: [] });
  expect(await resourcesOf(neighbour.home)).toEqual(theirs);
});

test("agent prune frees stores by age and size, but none in use, with changes waiting, or unknown to it", async () => {
  const machine = ownMachine();
  const store = (folder: string, letter: string, hours: number, file = "objects/pack") => {
    const path = join(machine.home, folder, letter.repeat(64));
    writeFiles(path, { [file]: Buffer.alloc(2 ** 20) });
    utimesSync(path, new Date(), new Date(Date.now() - hours * 3_600_000));
    return path;
  };
  const [ancient, older, newer] = [store("mirrors", "a", 31 * 24), store("trees", "b", 48), store("trees", "c", 24)];
  const spared = [store("mirrors", "d", 0), store("trees", "e", 72, "aside/hook"), store("trees", "z", 72)];
  const prune = async (...flags: string[]) => (await machine.run(["prune", ...flags])).stdout;

  expect(await prune()).toBe("Removed 1 git mirror: 1.0 MiB\nFreed 1.0 MiB.\n");
  expect(await prune()).toMatch(/^No unused cache is past its limits/);
  machine.configure({ cache: { mib: 3 } });
  expect(JSON.parse(await prune("--json"))).toEqual({ freed: [{ kind: "directory store", bytes: 2 ** 20 }] });
  expect([ancient, older, newer].map(existsSync)).toEqual([false, false, true]);
  await prune("--all");
  expect([newer, ...spared].map(existsSync)).toEqual([false, true, true, true]);
  expect(readdirSync(join(machine.home, "trees"))).toHaveLength(2);
});

test("a result that was removed from the engine is made again, for an old session too", async () => {
  const [machine, model, docker] = [ownMachine(), await obedientModel(), await connectEngine()];
  const run = prompter(machine, machine.project(files()), model.env);
  const first = await run("echo 2 > index.js");
  await machine.run(["stop"]);
  // The engine's own prune passes over volumes that have options, as overlays do.
  for (const name of (await resourcesOf(machine.home)).volumes) {
    if (!(await docker.getVolume(name).inspect()).Options?.o) await docker.getVolume(name).remove();
  }
  expect(await run("cat index.js; ls node_modules", "--session", first.id)).toMatchObject({
    ranSetup: true,
    output: "2\ndep",
  });
  const rebuilt = await run(STAMP);
  expect(await run(STAMP)).toMatchObject({ ranSetup: false, output: rebuilt.output });
});

function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
