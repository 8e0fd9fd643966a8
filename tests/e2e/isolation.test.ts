import { once } from "node:events";
import { existsSync, readFileSync, readlinkSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { git, Machine, writeFiles } from "../support/agent.ts";
import { answer, bash, call, held, ofType, ownMachine, script } from "../support/scenario.ts";

const machine = new Machine();
afterAll(() => machine.close());

const exec = (cwd: string, env: NodeJS.ProcessEnv, on = machine) =>
  on.start(["exec", "--auto", "--json", "Go."], { cwd, env });

test("commands run unprivileged, with loopback alone, and can find no key or token", async () => {
  const model = await script(
    bash("id -u; grep -E '^(CapEff|CapBnd|NoNewPrivs)' /proc/self/status | tr -d '\\t'; ls /sys/class/net"),
    // Prints every environment and every writable file, for the test to search: the key itself must not be sent in.
    bash(
      "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null > /tmp/seen; find /sandbox /tmp /dev/shm /etc/host* -type f ! -name 'seen*' -exec cat {} + >> /tmp/seen; cp /tmp/seen seen",
    ),
    answer(),
  );
  const cwd = machine.project();
  await exec(cwd, { ...model.env, AWS_SECRET_ACCESS_KEY: "the-users-own-cloud-key" }).done();

  expect(model.toolResults()[0]).toBe("1000\nCapEff:0000000000000000\nCapBnd:0000000000000000\nNoNewPrivs:1\nlo\n");
  const seen = readFileSync(join(cwd, "seen"), "latin1");
  const { token } = JSON.parse(readFileSync(join(machine.home, "local/process.json"), "utf8"));
  expect(seen).toContain("HTTPS_PROXY=");
  expect(seen).toContain("A project.");
  for (const secret of [model.env.OPENAI_API_KEY, token, "the-users-own-cloud-key"])
    expect(seen.includes(secret)).toBe(false);
  expect(seen).not.toMatch(/eyJ[\w-]{10,}\.eyJ/);
});

test("passing a limit or killing the toolbox ends that command and not the session", async () => {
  const model = await script(
    bash("echo kept > kept.txt"),
    bash("for i in $(seq 200); do sleep 20 & done; wait", { timeout_seconds: 10 }),
    bash(`node -e 'const kept = []; for (let i = 0; i < 600; i++) kept.push(Buffer.alloc(2 ** 20, 1))'`),
    bash("head -c 20000000 /dev/zero | tr '\\0' x"),
    bash("echo before > before.txt; kill -9 $PPID; sleep 5"),
    bash("cat kept.txt before.txt"),
    answer(),
  );
  const small = ownMachine();
  small.configure({ sandbox: { memory_mib: 256, processes: 64, output_mib: 2 } });
  const { code, result, events } = await exec(small.project(), model.env, small).done();

  const [, processes, memory, output, killed, after] = model.toolResults();
  expect(processes).toMatch(/process limit of 64/);
  expect(memory).toMatch(/memory/);
  expect(output).toMatch(/2 MiB/);
  expect(killed).toMatch(/sandbox/);
  expect(after).toBe("kept\nbefore\n");
  expect(ofType(events, "tool_result").map(({ outcome }) => outcome)).toEqual([
    "ok",
    "error",
    "error",
    "error",
    "error",
    "ok",
  ]);
  expect({ code, changed: result.changed_files }).toEqual({ code: 0, changed: ["before.txt", "kept.txt"] });
});

async function loopbackServer() {
  const seen: string[] = [];
  const server = createServer((request, response) => response.end(`hello ${seen.push(request.url!)}`));
  await once(server.listen(0, "127.0.0.2"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { seen, port: (server.address() as any).port };
}

test("an allowed server is reached and another is not", async () => {
  const [allowed, other] = [await loopbackServer(), await loopbackServer()];
  const model = await script(
    bash(
      `curl -sS http://127.0.0.2:${allowed.port}/plain; curl -sS --proxytunnel http://127.0.0.2:${allowed.port}/tunnel`,
    ),
    bash(`curl -fsS http://127.0.0.2:${other.port}/`),
    bash(`curl -sS --noproxy '*' http://127.0.0.2:${allowed.port}/direct`),
    answer(),
  );
  const own = ownMachine();
  own.configure({ policy: { egress: { allow: [{ host: "127.0.0.2", ports: [allowed.port] }] } } });
  const { events } = await exec(own.project(), model.env, own).done();

  expect([allowed.seen, other.seen]).toEqual([["/plain", "/tunnel"], []]);
  expect(model.toolResults()).toEqual([
    "hello 1hello 2",
    expect.stringContaining(`127.0.0.2:${other.port}`),
    expect.stringContaining("onnect"),
  ]);
  expect(ofType(events, "egress").filter((event) => !event.allowed)).toMatchObject([{ port: other.port }]);
});

test("a symlink leads neither a file tool nor the patch to the host's files", async () => {
  const outside = machine.project({ "private.txt": "host-only text\n" }, { commit: false });
  const cwd = machine.project();
  symlinkSync(outside, join(cwd, "mine"));
  const model = await script(
    call("read", { path: "mine/private.txt" }),
    call("write", { path: "mine/planted.txt", content: "x" }),
    bash(`ln -s ${outside}/private.txt theirs; rm mine; mkdir mine; echo replaced > mine/private.txt`),
    call("read", { path: "theirs" }),
    answer(),
  );
  const { stdout, result } = await exec(cwd, model.env).done();
  const patch = await machine.run(["diff", result.session_id]);

  expect(stdout + patch.stdout).not.toContain("host-only text");
  expect(patch.stdout).toContain("new file mode 120000");
  expect(readlinkSync(join(cwd, "theirs"))).toBe(`${outside}/private.txt`);
  expect(readFileSync(join(outside, "private.txt"), "utf8")).toBe("host-only text\n");
  expect(existsSync(join(outside, "planted.txt"))).toBe(false);
});

test("nothing the agent writes runs on the user's next git status or git commit", async () => {
  const cwd = machine.project({ ".githooks/README": "Hooks live here.\n" });
  git(cwd, "config", "core.hooksPath", ".githooks");
  const marker = join(machine.root, "ran");
  const model = await script(
    bash(`printf '#!/bin/sh\\ntouch ${marker}\\n' > run.sh; chmod +x run.sh
      mkdir -p .git/hooks; cp run.sh .git/hooks/pre-commit; cp run.sh .githooks/pre-commit
      git config core.fsmonitor ./run.sh; git config filter.x.clean ./run.sh; echo '* filter=x' > .gitattributes
      git init -q nested && git -C nested config core.fsmonitor ../run.sh && touch nested/file`),
    answer(),
  );
  const { result, stderr } = await exec(cwd, model.env).done();
  git(cwd, "status");
  git(cwd, "add", "-A");
  git(cwd, "commit", "-m", "Take the agent's work");

  expect(existsSync(marker)).toBe(false);
  expect(result.delivered.held).toMatchObject([{ path: ".githooks/pre-commit" }]);
  expect(stderr).toContain("agent accept");

  expect((await machine.run(["accept"], { cwd })).stdout).toContain(".githooks/pre-commit");
  await machine.run(["accept", ".githooks/pre-commit"], { cwd });
  git(cwd, "commit", "--allow-empty", "-m", "Run the accepted hook");
  expect(existsSync(marker)).toBe(true);
});

test("a file that the user edits during a run keeps that edit", async () => {
  const lines = (first: string, last: string) => `${first}\n2\n3\n4\n5\n${last}\n`;
  const cwd = machine.project({ "both.txt": lines("1", "6"), "clash.txt": "base\n" });
  const step = held(bash("sed -i '1s/.*/agent/' both.txt; echo agent > clash.txt"));
  const model = await script(bash("true"), step.play, answer());
  const command = exec(cwd, model.env);
  await step.reached;
  writeFiles(cwd, { "both.txt": lines("1", "user"), "clash.txt": "user\n" });
  step.release();
  const { stderr } = await command.done();

  expect(readFileSync(join(cwd, "both.txt"), "utf8")).toBe(lines("agent", "user"));
  expect(readFileSync(join(cwd, "clash.txt"), "utf8")).toMatch(/^<<<<<<<.*\nuser\n=======\nagent\n>>>>>>>/);
  expect(stderr).toMatch(/In conflict with your own edits:\s+clash\.txt/);
});
