import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { engineMessages } from "../../runner/engine/progress.ts";
import { importBusybox, registryWithImage, uniqueName } from "../images/fixtures.ts";
import { Machine } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { available } from "../support/programs.ts";
import { answer, bash, held, ofType, script } from "../support/scenario.ts";

const docker = await connectEngine();
const machine = new Machine();
machine.configure({ policy: { images: ["**"] } });
afterAll(() => machine.close());

const serving = (port: number, first = "true") => ["sh", "-c", `${first}; exec busybox httpd -f -p ${port} -h /`];
const get = (port: number, path: string) => bash(`curl -sS http://localhost:${port}${path}`);

function start(model: { env: object }, services: object, ...args: string[]) {
  const cwd = machine.project({ ".agent/config.yaml": JSON.stringify({ services }) });
  const exec = (...more: string[]) =>
    machine.start(["exec", "--auto", "--json", ...more, "Go."], { cwd, env: { ...model.env } });
  return { exec, command: exec(...args) };
}

const containersOf = async (image: string) =>
  (await docker.listContainers({ all: true, filters: { ancestor: [image] } })).map(({ Id }) => docker.getContainer(Id));
const removal = (containers: any[]) =>
  Promise.all(
    containers.map((each) =>
      each.wait({ condition: "removed" }).catch((error: any) => expect(error.statusCode).toBe(404)),
    ),
  );

describe.skipIf(!available("busybox"))("a service", () => {
  test("is confined, is waited for, and is gone when the run is", async () => {
    const image = await importBusybox(docker, uniqueName(), { changes: ["VOLUME /data", "ENV FROM_IMAGE=kept"] });
    const facts = `{ echo $FROM_IMAGE $COUNT; busybox ls /sys/class/net; busybox id -un; busybox stat -c %u /data; busybox grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status
      for folder in "" /bin /.drydock /data /run /var/log; do busybox touch $folder/x 2>&- && echo writes $folder; done; } > /tmp/facts`;
    const last = held(answer());
    const model = await script(get(80, "/tmp/facts"), last.play);
    const command = serving(80, `(busybox sleep 1; ${facts}; echo > /tmp/done) & true`);
    const web = { image, ports: [80], env: { COUNT: 3 }, command, ready: "test -e /tmp/done", writable: ["/var/log"] };
    const run = start(model, { web }).command;
    await Promise.race([last.reached, run.exited]);
    expect(model.toolResults()[0]?.trim().split("\n") ?? run.stdout).toEqual([
      "kept 3",
      "lo",
      "service",
      "1000",
      "CapEff:\t0000000000000000",
      "CapBnd:\t0000000000000000",
      "NoNewPrivs:\t1",
      "writes /data",
      "writes /run",
      "writes /var/log",
    ]);
    const containers = await containersOf(image);
    const { HostConfig, Mounts } = await containers[0].inspect();
    expect(HostConfig).toMatchObject({
      Privileged: false,
      NetworkMode: "none",
      Memory: 4096 * 2 ** 20,
      PidsLimit: 1024,
    });
    expect(Mounts.filter(({ RW }) => RW)).toEqual([]);
    last.release();
    expect(await run.exited).toBe(0);
    await removal(containers);
  });

  test("starts as root only once the config that says so is trusted", async () => {
    const image = await importBusybox(docker, uniqueName(), { changes: ["USER 00"] });
    const model = await script(get(80, "/tmp/facts"), answer(), get(80, "/tmp/facts"), answer());
    const command = serving(80, "{ busybox id -u; busybox grep CapEff /proc/self/status; } > /tmp/facts");
    const config = { services: { web: { image, ports: [80], command } }, policy: { root_services: [image] } };
    const cwd = machine.project({ ".agent/config.yaml": JSON.stringify(config) });
    const exec = () => machine.run(["exec", "--auto", "Go."], { cwd, env: model.env });
    expect((await exec()).stderr).toContain("ignored: policy.root_services");
    expect(model.toolResults()[0].trim()).toBe("1000\nCapEff:\t0000000000000000");
    await machine.run(["trust", "grant"], { cwd });
    await exec();
    expect(model.toolResults()[0].trim()).toBe("0\nCapEff:\t00000000000001cb");
  });

  test.each([
    [
      "exits",
      { command: ["sh", "-c", "echo no password > /dev/stderr; exit 3"] },
      /bad stopped before it was ready.*`env`.*no password\n\[exit code 3\]/s,
    ],
    [
      "never listens",
      { command: ["sh", "-c", "echo thinking; busybox sleep 600"], ready_seconds: 3 },
      /bad did not accept connections on 127.0.0.1, port 81 within 3 s.*`ready_seconds`.*thinking/s,
    ],
    ["names a missing program", { command: ["nowhere"] }, /could not be started: spawn nowhere ENOENT/],
    ["has nothing to run", {}, /names no program. Give the service bad a command/],
    ["wants another's port", { ports: [80] }, /Port 80 is claimed by the service good and by the service bad/],
    ["wants the proxy's port", { ports: [3128] }, /Port 3128 is claimed by Drydock's proxy/],
  ])("that %s fails the run, and takes the others with it", async (_, settings, message) => {
    const image = await importBusybox(docker);
    const model = await script(bash("true"), answer());
    const services = { good: { image, ports: [80], command: serving(80) }, bad: { image, ports: [81], ...settings } };
    const { result, events } = await start(model, services).command.done();
    expect(result).toMatchObject({ status: "failed", reason: "sandbox_error", error: expect.stringMatching(message) });
    expect(ofType(events, "tool_result").filter(({ outcome }) => outcome === "ok")).toEqual([]);
    await removal(await containersOf(image));
  });

  test("that dies later is reported to the model, and the run goes on", async () => {
    const image = await importBusybox(docker);
    const next = held(get(80, "/unique"));
    const model = await script(bash("true"), next.play, bash("true"), answer());
    const run = start(model, { web: { image, ports: [80], command: serving(80, "echo last words") } }).command;
    await next.reached;
    const [container] = await containersOf(image);
    await container.kill();
    await removal([container]);
    next.release();
    expect(await run.exited).toBe(0);
    expect(model.toolResults()[1]).toMatch(/curl.*The service web has stopped.*last words/s);
    expect(model.toolResults()[2]).toBe("(no output)");
  });

  test.skipIf(!available("docker-registry"))("keeps its image when the tag moves", async () => {
    const { reference, id } = await registryWithImage(docker);
    const model = await script(get(80, "/unique"), answer(), get(80, "/unique"), answer());
    const { command, exec } = start(model, { web: { image: reference, ports: [80], command: serving(80) } });
    const { events, result } = await command.done();
    const [{ digest }] = ofType(events, "service_pinned");
    expect(digest).toMatch(/\/busybox@sha256:/);
    await removal(await containersOf(id));
    await docker.getImage(id).remove({ force: true });
    await importBusybox(docker, reference);
    for await (const _ of engineMessages(await docker.getImage(reference).push({ authconfig: {} as any })));

    expect(await exec("--session", result.session_id).exited).toBe(0);
    const [before, after] = model.toolResults();
    expect(before).toMatch(/^[0-9a-f-]{36}$/);
    expect(after.split("\n")[0]).toBe(before);
    await removal(await containersOf(id));
    await docker.getImage(digest).remove({ force: true });
  });

  test("on a server is held to policy.images, and is gone when its runner is killed", async () => {
    const [image, other] = [await importBusybox(docker), await importBusybox(docker)];
    const last = held(answer());
    const model = await script(get(80, "/unique"), last.play);
    const cluster = new Cluster(model.env, model.env);
    onTestFinished(() => cluster.close());
    cluster.server.configure({ policy: { images: [image] } });
    await cluster.serve();
    const runner = await cluster.addRunner();
    const exec = (image: string) => {
      const services = { web: { image, ports: [80], command: serving(80) } };
      const cwd = cluster.user.project({ ".agent/config.yaml": JSON.stringify({ services }) });
      return cluster.start(["exec", "--auto", "--json", "Go."], { cwd });
    };
    expect((await exec(other).done()).result.error).toContain(`${other} is not allowed by policy.images`);

    const run = exec(image);
    await last.reached;
    expect(model.toolResults()[0]).toMatch(/^[0-9a-f-]{36}$/);
    const containers = await containersOf(image);
    expect(containers).toHaveLength(1);
    await runner.stop("SIGKILL");
    await removal(containers);
    await run.stop("SIGKILL");
    last.release();
  });
});
