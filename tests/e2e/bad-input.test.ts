import { once } from "node:events";
import { truncateSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Readable } from "node:stream";
import tar from "tar-stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { GiB } from "../../protocol/limits.ts";
import { PROTOCOL_HEADER, PROTOCOL_VERSION } from "../../protocol/version.ts";
import { connectEngine } from "../../runner/engine/connect.ts";
import { type Machine, writeFiles } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { resourcesOf } from "../support/sandbox.ts";
import { answer, bash, ownMachine, script } from "../support/scenario.ts";
import { freePort } from "../support/server-process.ts";

async function expectFailure(machine: Machine, args: string[], options: object, code: number, message: RegExp) {
  const run = await machine.run(["exec", "--auto", ...args], { cwd: machine.project(), ...options });
  expect({ code: run.code, stdout: run.stdout, stderr: run.stderr }).toEqual({
    code,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
  expect(run.stderr).not.toMatch(/\n\s+at /);
}

/** The pool is the background process's own, so it goes when that does. */
async function expectNoContainers(machine: Machine) {
  await machine.run(["stop"]);
  expect((await resourcesOf(machine.home)).containers).toEqual([]);
}

const working = async () => ownMachine((await script(bash("true"), answer())).env);

test("no engine", async () => {
  const machine = await working();
  const env = { DOCKER_HOST: `unix://${machine.root}/none.sock` };
  await expectFailure(machine, ["Go."], { env }, 1, /No container engine answers .* set DOCKER_HOST/);
  expect(await machine.run(["doctor"], { env })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/FAIL +engine/),
  });
  // The background process is replaced, since it was started with the other DOCKER_HOST.
  expect((await machine.run(["exec", "--auto", "Go."], { cwd: machine.project() })).code).toBe(0);
  expect(await machine.run(["doctor"])).toMatchObject({ code: 0, stdout: expect.stringMatching(/ok +model/) });
});

test("an unknown image, and an image without a shell", async () => {
  const machine = await working();
  await expectFailure(
    machine,
    ["--image", `127.0.0.1:${await freePort()}/none`, "Go."],
    {},
    1,
    /127\.0\.0\.1:\d+\/none/,
  );

  const docker = await connectEngine();
  const archive = tar.pack();
  archive.entry({ name: "only-file" }, "no shell");
  archive.finalize();
  const repo = `drydock-test/no-shell-${process.pid}`;
  await once((await docker.importImage(Readable.from(archive), { repo })).resume(), "end");
  onTestFinished(() => docker.getImage(repo).remove({ force: true }));
  await expectFailure(machine, ["--image", repo, "Go."], {}, 1, /has no shell/);
  await expectNoContainers(machine);
});

test("a wrong key, an unreachable model, and none", async () => {
  const machine = await working();
  await expectFailure(machine, ["Go."], { env: { OPENAI_API_KEY: "sk-wrong-key" } }, 1, /Incorrect API key/);
  await expectFailure(
    machine,
    ["Go."],
    { env: { OPENAI_BASE_URL: `http://127.0.0.1:${await freePort()}/v1` } },
    1,
    /ECONNREFUSED/,
  );
  await expectFailure(
    machine,
    ["Go."],
    { env: { OPENAI_BASE_URL: "localhost:11434" } },
    2,
    /OPENAI_BASE_URL is not an http/,
  );
  await expectFailure(machine, ["Go."], { env: { AGENT_MODEL: "" } }, 2, /AGENT_MODEL/);
  await expectFailure(machine, ["--model", "gpt", "Go."], {}, 2, /provider\/model/);
  await expectFailure(machine, ["--model", "other/x", "Go."], {}, 1, /No endpoint is set up for the model other\/x/);
  await expectNoContainers(machine);
});

test("an oversized prompt or tree, and the home directory", async () => {
  const machine = await working();
  await expectFailure(machine, [], { input: "x".repeat(2 ** 20 + 1) }, 2, /over 1 MiB/);
  await expectFailure(machine, ["Go."], { cwd: machine.root }, 2, /your home directory .* --cwd/);
  const cwd = machine.project({ "data/huge.bin": "" }, { commit: false });
  truncateSync(join(cwd, "data/huge.bin"), 3 * GiB);
  await expectFailure(machine, ["Go."], { cwd }, 1, /data.*\.gitignore/s);
  await expectNoContainers(machine);
});

test("bad usage exits with 2", async () => {
  const machine = ownMachine();
  for (const args of [
    ["exec"],
    ["exec", "--nope", "x"],
    ["exec", "--cwd", "missing", "x"],
    ["exec", "--remote", "host:1", "x"],
    ["nope"],
    ["serve", "--port", "x"],
  ]) {
    expect((await machine.run(args, { cwd: machine.project() })).code, args.join(" ")).toBe(2);
  }
  writeFiles(machine.home, { "config.yaml": "limits:\n  step: 5\n" });
  await expectFailure(machine, ["Go."], {}, 2, /config\.yaml[\s\S]*"step"[\s\S]*limits/);
});

test("the CLI and the runner name a protocol mismatch", async () => {
  const server = createServer((_request, response) =>
    response.writeHead(400, { [PROTOCOL_HEADER]: PROTOCOL_VERSION + 1 }).end(),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const machine = ownMachine({ AGENT_TOKEN: "t", AGENT_RUNNER_TOKEN: "t" });
  for (const command of ["sessions", "runner"]) {
    const { code, stderr } = await machine.run([
      command,
      "--remote",
      `http://127.0.0.1:${(server.address() as any).port}`,
    ]);
    expect({ code, stderr }).toEqual({
      code: 1,
      stderr: expect.stringMatching(/Protocol version mismatch: the server speaks \d+ .* Upgrade this/),
    });
  }
});

test("a server does not start with a token that could be guessed", async () => {
  const machine = ownMachine();
  const refusal = (place: string) => ({ code: 2, stderr: expect.stringContaining(`${place} must hold 16 or more`) });
  const serve = (env = {}) => machine.run(["serve", "--port", "0"], { env });
  for (const name of ["AGENT_ADMIN_TOKEN", "AGENT_RUNNER_TOKEN"])
    expect(await serve({ [name]: "fifteen-letters" })).toMatchObject(refusal(name));
  writeFiles(machine.home, { "server/admin-token": "\n" });
  expect(await serve()).toMatchObject(refusal("admin-token"));
});

test("a wrong token, or a server that is not there, is named", async () => {
  const cluster = new Cluster();
  onTestFinished(() => cluster.close());
  const server = await cluster.serve();
  expect(await cluster.run(["sessions"], { env: { AGENT_TOKEN: "wrong" } })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/token/),
  });
  expect(await cluster.run(["runner"], { env: { AGENT_RUNNER_TOKEN: "wrong" } })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/token/),
  });
  await server.stop();
  expect(await cluster.run(["sessions"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Cannot reach the control plane at http/),
  });
});

test("a finished run leaves only the pool", async () => {
  const machine = await working();
  const cwd = machine.project();
  for (let run = 0; run < 3; run++) await machine.run(["exec", "--auto", "Go."], { cwd });
  await vi.waitFor(
    async () => expect((await resourcesOf(machine.home)).containers.length).toBeLessThanOrEqual(2),
    20_000,
  );
  await expectNoContainers(machine);
  expect((await resourcesOf(machine.home)).volumes).toHaveLength(1);
});
