import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { shippedFile } from "../../runner/installation.ts";
import { recordForCompose } from "../../scripts/images/record.ts";
import { Command, Machine, writeFiles } from "../support/agent.ts";
import { scriptedModel } from "../support/model.ts";
import { hasPostgres } from "../support/postgres.ts";
import { available } from "../support/programs.ts";
import { type Engine, startEngine } from "./engine.ts";
import { buildTestImages } from "./images.ts";
import { standIns } from "./stand-ins.ts";

const SERVER = "http://127.0.0.1:7070";
const canRun =
  hasPostgres &&
  ["docker-compose", "weed", "dockerd", "iptables", "busybox", "lsattr"].every(available) &&
  !process.getuid?.();

describe.skipIf(!canRun)("the Compose stack", { timeout: 300_000 }, () => {
  let engine: Engine;
  let user: Machine;
  let model: Awaited<ReturnType<typeof scriptedModel>>;
  let sandboxes: any[];
  let printed: string;
  let session: string;

  const inspectAll = async (label: string) => {
    const listed = await engine.docker.listContainers({ filters: { label: [label] } });
    return Promise.all(listed.map(({ Id }) => engine.docker.getContainer(Id).inspect()));
  };
  const attempt = (line: string) =>
    new Command([...engine.inside, "sh", "-c", line], { cwd: user.root, env: user.env }).done();
  async function shell(line: string) {
    const { code, stdout, stderr } = await attempt(line);
    expect(code, `${line}\n${stderr}\n${code && (await attempt("compose/stack logs --tail 20")).stdout}`).toBe(0);
    return stdout;
  }

  beforeAll(async () => {
    model = await scriptedModel([
      { calls: [{ name: "bash", arguments: { command: "echo kept > note.txt; id -u" } }] },
      async () => {
        sandboxes = await inspectAll("drydock.slot");
        return { text: "Wrote the note." };
      },
      { calls: [{ name: "bash", arguments: { command: "cat note.txt" } }] },
      { text: "It is still there." },
    ]);
    engine = await startEngine();
    user = new Machine(engine.env);
    const [images, others] = await Promise.all([buildTestImages(), standIns(engine.docker)]);
    const { sandbox: _, ...needed } = images.names;
    await engine.load(Object.values(needed));
    await engine.share(Number(new URL(model.url).port));

    const folder = join(user.root, "compose");
    mkdirSync(folder);
    for (const file of ["stack", "compose.yaml", "make-secrets.sh"])
      cpSync(shippedFile("deploy/compose", file), join(folder, file));
    recordForCompose(folder, { ...images.ids, sandbox: others.sandbox });
    const settings = {
      ...others.env,
      ...model.env,
      OPENAI_BASE_URL: model.url.replace("127.0.0.1", "host.docker.internal"),
      DRYDOCK_RUNNERS: 2,
      DRYDOCK_RUNTIME: "second",
    };
    const lines = Object.entries(settings).map(([name, value]) => `${name}=${value}\r\n`);
    const soon = { healthcheck: { interval: "1s" } };
    const override = { services: { postgres: soon, s3: soon, "control-plane": soon, runner: soon } };
    writeFiles(folder, { ".env": lines.join(""), "compose.override.yaml": JSON.stringify(override) });
    writeFiles(user.root, { "bin/agent": `#!/bin/sh\nexec ${user.program.join(" ")} "$@"\n` });
    user.env.PATH = `${user.root}/bin:${user.env.PATH}`;
    user.program = [...engine.inside, ...user.program];
    printed = await shell("chmod +x bin/agent && compose/stack up");
  }, 600_000);

  afterAll(async () => {
    await user?.close();
    await Promise.all([model?.close(), engine?.stop()]);
  });

  test("prints a line that signs in, and a runner's container finishes a session", async () => {
    await shell(/^ {2}(.* agent login .*)$/m.exec(printed)![1]);
    const { result, stderr } = await user.run(["exec", "--remote", SERVER, "--auto", "--json", "Write a note."], {
      cwd: user.project(),
    });
    expect(result, stderr).toMatchObject({ final_text: "Wrote the note.", changed_files: ["note.txt"] });
    expect(model.toolResults()[0]).toContain("1000");
    expect(new Set(sandboxes.map(({ HostConfig }) => HostConfig.Runtime))).toEqual(new Set(["second"]));
    session = result.session_id;
  });

  test("listens on loopback alone, and keeps its secrets from those who do not need them", async () => {
    const services = await inspectAll("com.docker.compose.project=drydock");
    const published = services.flatMap(({ HostConfig }) => Object.values(HostConfig.PortBindings ?? {}).flat());
    expect(published.map(({ HostIp, HostPort }: any) => `${HostIp}:${HostPort}`).sort()).toEqual([
      "127.0.0.1:16686",
      "127.0.0.1:7070",
    ]);
    const secrets = (await shell("compose/stack exec -T control-plane sh -c 'cat /secrets/*'")).trim().split("\n");
    expect(new Set(secrets).size).toBe(5);
    const visible = printed + JSON.stringify(services) + (await shell("compose/stack logs"));
    for (const secret of secrets) expect(visible).not.toContain(secret);

    expect(await shell("compose/stack exec -T runner sh -c 'id -u; ls /secrets'")).toBe("1000\nrunner-token\n");
    const runners = services.filter(({ Name }) => Name.includes("runner"));
    const networks = runners.map(({ NetworkSettings }) => Object.keys(NetworkSettings.Networks));
    expect(networks).toEqual([["drydock_default"], ["drydock_default"]]);
    const anonymous = await attempt("compose/stack exec -T s3 wget -O - http://127.0.0.1:8333/drydock");
    expect(anonymous.stderr).toContain("403");
  });

  test("every file of the store is written through to the disk", async () => {
    const { Mountpoint } = await engine.docker.getVolume("drydock_s3").inspect();
    const files = (await shell(`find ${Mountpoint} -type f -exec lsattr {} +`)).trim().split("\n");
    expect(files).toContainEqual(expect.stringMatching(/drydock_\d+\.dat$/));
    expect(files.filter((line) => !/^\S*S/.test(line))).toEqual([]);
  });

  test("a new store is refused on a file system that cannot write it through", async () => {
    const prepare = (first: string) =>
      attempt(
        `(echo ${first}; sed 's, /data, /dev/shm,g' compose/make-secrets.sh) | compose/stack run --rm --no-deps -T --entrypoint sh secrets -s`,
      );
    expect(await prepare("true")).toMatchObject({ code: 1, stdout: expect.stringContaining("DRYDOCK_BUCKET=") });
    expect(await prepare("BUCKET=")).toMatchObject({ code: 0, stdout: "" });
    const inUse = await prepare("touch /dev/shm/drydock_1.dat");
    expect(inUse).toMatchObject({ code: 0, stdout: expect.stringContaining("Move them") });
  });

  test("the control plane serves the console, and makes its diff of a step", async () => {
    const login = "agent login --token $0 </secrets/admin-token >/dev/null";
    const inside = `export HOME=/tmp AGENT_HOME=/tmp/user; ${login} && agent diff --remote $0 --at 1 ${session}`;
    expect(await shell(`compose/stack exec -T control-plane sh -c '${inside}' ${SERVER}`)).toContain("+kept");
    expect(await shell(`busybox wget -q -Y off -O - ${SERVER}/console/app.js | wc -c`)).toMatch(/^\d{5,}/);
  });

  test("sends traces to the viewer", async () => {
    const received = () => shell("compose/stack exec -T traces wget -q -O - http://127.0.0.1:16686/");
    await expect.poll(received, { timeout: 30_000 }).toContain("invoke_agent");
  });

  test("keeps the login, the session and its files across down and up", async () => {
    await shell("compose/stack down");
    expect(await engine.docker.listContainers({ all: true })).toEqual([]);
    // What comes back must then come from PostgreSQL and S3.
    for (const name of ["drydock_runner", "drydock_control-plane"]) await engine.docker.getVolume(name).remove();
    await shell("compose/stack up");

    expect((await user.run(["diff", "--remote", SERVER, session])).stdout).toContain("+kept");
    const { result, stderr } = await user.run(["exec", "--remote", SERVER, "--session", session, "--json", "And now?"]);
    expect(result?.final_text, stderr).toBe("It is still there.");
    expect(model.toolResults()[1]).toContain("kept");
  });
});
