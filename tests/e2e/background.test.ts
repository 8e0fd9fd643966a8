import { generateKeyPairSync } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { expect, test } from "vitest";
import type { Machine } from "../support/agent.ts";
import { writeFiles } from "../support/agent.ts";
import { answer, bash, held, ofType, ownMachine, script } from "../support/scenario.ts";

const pidOf = (machine: Machine): number =>
  JSON.parse(readFileSync(join(machine.home, "local/process.json"), "utf8")).pid;

test("commands that start together share one process, which needs a token and ignores the developer's database", async () => {
  const model = await script(bash("echo $RANDOM > n"), answer());
  const machine = ownMachine({ ...model.env, DATABASE_URL: "postgres://127.0.0.1:1/app", AGENT_S3_BUCKET: "app" });
  const runs = await Promise.all(
    [1, 2, 3].map(() => machine.run(["exec", "--auto", "Go."], { cwd: machine.project() })),
  );

  expect(runs.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(readFileSync(join(machine.home, "local/process.log"), "utf8").match(/runner ready/g)).toHaveLength(1);
  expect(statSync(join(machine.home, "local")).mode & 0o077).toBe(0);
  const socketPath = join(machine.home, "local/api.sock");
  expect(
    await new Promise((resolve) =>
      request({ socketPath, path: "/v1/sessions" }, ({ statusCode }) => resolve(statusCode)).end(),
    ),
  ).toBe(401);
});

test("each command's own model settings are used", async () => {
  const machine = ownMachine();
  const cwd = machine.project();
  const pids = new Set();
  for (const text of ["From the first.", "From the second."]) {
    const { env } = await script(answer(text));
    expect((await machine.run(["exec", "Go."], { cwd, env })).stdout).toBe(`${text}\n`);
    pids.add(pidOf(machine));
  }
  expect(pids.size).toBe(1);
});

test("an AGENT_HOME too long for a socket's path works", async () => {
  const machine = ownMachine();
  const env = { AGENT_HOME: join(machine.root, "long-".repeat(30)) };
  expect((await machine.run(["sessions"], { env })).code).toBe(0);
  expect((await machine.run(["stop"], { env })).stderr).toBe("Stopped the background process.\n");
  expect((await machine.run(["stop"], { env })).stderr).toBe("No background process is running.\n");
});

test("agent stop cancels a run", async () => {
  const step = held(answer());
  const machine = ownMachine((await script(step.play)).env);
  const command = machine.start(["exec", "Go."], { cwd: machine.project() });
  await step.reached;
  await machine.run(["stop"]);
  expect((await command.done()).code).toBe(130);
});

test("recovery keeps what the user has edited since the last checkpoint", async () => {
  const model = await script(
    bash("echo one >> log"),
    bash("echo lost >> log; echo lost > README.md; echo started; sleep 600"),
    bash("echo two >> log"),
    answer(),
  );
  const machine = ownMachine(model.env);
  const cwd = machine.project({ log: "a\nb\nc\n", "README.md": "" });
  const text = (name: string) => readFileSync(join(cwd, name), "utf8");
  const command = machine.start(["exec", "--auto", "--json", "Go."], { cwd });
  await command.printed(/"tool_output"/);
  await expect.poll(() => text("log"), { timeout: 30_000 }).toBe("a\nb\nc\none\n");
  writeFiles(cwd, { log: "mine\nb\nc\none\n", "README.md": "mine\n" });
  process.kill(pidOf(machine), "SIGKILL");

  expect((await command.done()).code).toBe(0);
  expect([text("log"), text("README.md")]).toEqual(["mine\nb\nc\none\ntwo\n", "mine\n"]);
});

test("a run goes on after the background process is killed, and the cut-off command is not run again", async () => {
  const model = await script(
    bash("echo one >> log"),
    bash("echo two >> log; echo started; sleep 600"),
    bash("cat log"),
    answer(),
  );
  const machine = ownMachine(model.env);
  const cwd = machine.project();
  const command = machine.start(["exec", "--auto", "--json", "Go."], { cwd });
  await command.printed(/"checkpoint"[\s\S]*"tool_output"|"tool_output"[\s\S]*"checkpoint"/);
  process.kill(pidOf(machine), "SIGKILL");
  const { code, events } = await command.done();

  expect(code).toBe(0);
  expect(ofType(events, "rolled_back")).toMatchObject([{ call_ids: ["call_1_0"] }]);
  expect(model.toolResults().slice(1)).toEqual([expect.stringContaining("may have had effects"), "one\n"]);
  expect(readFileSync(join(cwd, "log"), "utf8")).toBe("one\n");
});

test("NODE_EXTRA_CA_CERTS may name a missing file, and a key in that file stays out of the sandbox", async () => {
  const model = await script(bash('cat "$NODE_EXTRA_CA_CERTS" "$SSL_CERT_FILE" | grep -c "PRIVATE KEY"'), answer());
  const machine = ownMachine(model.env);
  const cwd = machine.project();
  const env = { NODE_EXTRA_CA_CERTS: join(machine.root, "company.pem") };
  expect((await machine.run(["exec", "--auto", "Go."], { cwd, env })).code).toBe(0);
  await machine.run(["stop"]);

  const key = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  writeFiles(machine.root, { "company.pem": `${rootCertificates[0]}\n${key}` });
  await machine.run(["exec", "--auto", "Go."], { cwd, env });
  expect(model.toolResults()).toEqual([expect.stringMatching(/^0\n/)]);
});
