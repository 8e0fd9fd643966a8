import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { describe, expect, onTestFinished, test } from "vitest";
import { removeResourcesOf } from "../support/sandbox.ts";
import { ownMachine } from "../support/scenario.ts";
import { canMount, engineThat, smallDisk } from "./engine.ts";
import { files, obedientModel, prompter, STAMP } from "./rig.ts";

function fill(disk: string) {
  const ballast = join(disk, "ballast");
  expect(() => writeFileSync(ballast, Buffer.alloc(32 * 2 ** 20))).toThrow("ENOSPC");
  return () => rmSync(ballast);
}

const failure = (pattern: RegExp) => ({ code: 1, stderr: expect.stringMatching(pattern) });

describe.skipIf(!canMount())("a full disk", () => {
  test("under the workspaces fails the session that meets it, and loses no change", async () => {
    const disk = smallDisk(16);
    const DOCKER_HOST = await engineThat((volume) => {
      const device = join(disk, volume.Name!);
      mkdirSync(device, { recursive: true });
      volume.DriverOpts = { type: "none", o: "bind", device };
    });
    const [machine, model] = [ownMachine({ DOCKER_HOST }), await obedientModel()];
    const run = prompter(machine, machine.project(), model.env);
    const first = await run("echo one > kept.txt");
    const full = { ...failure(/disk is full\. Free some space.*agent prune/), result: { reason: "disk_full" } };

    const free = fill(disk);
    expect(await prompter(machine, machine.project(), model.env)("true")).toMatchObject(full);
    free();
    expect(await run("cat /dev/zero > large.bin", "--session", first.id)).toMatchObject(full);
    expect(await run("cat kept.txt; ls", "--session", first.id)).toMatchObject({
      code: 0,
      output: "one\nREADME.md\nkept.txt",
    });
  });

  test("under AGENT_HOME fails a run and refuses the next, and all is there once there is room", async () => {
    const disk = smallDisk(16);
    let free = () => {};
    onTestFinished(() => removeResourcesOf(disk));
    const model = await obedientModel((output) => {
      if (output === "fill\n") free = fill(disk);
    });
    const machine = ownMachine({ AGENT_HOME: disk });
    const run = prompter(machine, machine.project(files()), model.env);
    const first = await run(`echo one > kept.txt; ${STAMP}`);
    const full = failure(/disk that holds .* is full\. Free some space/);

    const cut = await run("echo fill");
    expect(cut).toMatchObject({ ...full, result: { reason: "disk_full" } });
    expect(await run("true")).toMatchObject(full);
    expect((await machine.run(["prune"])).code).toBe(0);

    free();
    expect(await run(`cat kept.txt; ${STAMP}`, "--session", cut.id)).toMatchObject({
      code: 0,
      output: `one\n${first.output}`,
    });
    await machine.run(["stop"]);
    const database = new Database(
      join(disk, "local", readdirSync(join(disk, "local")).find((name) => name.endsWith(".db"))!),
    );
    expect(database.prepare("pragma integrity_check").all()).toEqual([{ integrity_check: "ok" }]);
    database.close();
  });
});
