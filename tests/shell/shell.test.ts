import { createHash } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bashOutput, killShell, listShells, writeStdin } from "../../runner/tools/shell/background.ts";
import { bash } from "../../runner/tools/shell/bash.ts";
import { type TestSandbox, testSandbox } from "../support/sandbox.ts";

let box: TestSandbox;
beforeAll(async () => {
  box = await testSandbox();
});
afterAll(() => box.close());

/** How many `sleep SECONDS` are running. */
const sleepers = async (seconds: number) =>
  Number(await box.sh(`cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' ' | grep -o 'sleep[ ]${seconds} ' | wc -l`));

/** Four that ignore SIGTERM: a child, one in its own session, an orphan with no variables, and the last command. */
const stubborn = (seconds: number) =>
  `trap '' TERM; sleep ${seconds} & setsid sleep ${seconds} & (setsid env -i sleep ${seconds} >/dev/null 2>&1 &)
   echo started; sleep ${seconds}`;

describe("bash", () => {
  test.each([
    ["echo one; echo two >&2; echo three >/dev/stderr; echo four >/dev/stdout", "one\ntwo\nthree\nfour\n", false],
    ["printf partial; exit 3", "partial\n[exit code 3]", true],
    ["kill -SEGV $$", "[killed by SIGSEGV]", true],
    ["true\nabsent", "bash: line 2: absent: command not found\n[exit code 127]", true],
    ["cat; read -r line || echo no input", "no input\n", false],
    ["cat <<'END'\n  it's $1 \\n \"北\"\nEND\necho $#", '  it\'s $1 \\n "北"\n0\n', false],
    ["printf 'a\\377b'", "a\ufffdb", false],
    ["cat /proc/self/oom_score_adj", "1000\n", false],
    ["ls /proc/self/fd", "0\n1\n2\n3\n", false],
    ["", "", false],
  ])("%j", async (command, output, failed) => {
    expect(await box.run(bash, { command })).toEqual({ output, failed });
  });

  test("each command starts afresh in its folder", async () => {
    await box.sh(`mkdir "it's here"; cd /; export LEFT=over`);
    const cwd = "/sandbox/workspace/it's here";
    expect((await box.run(bash, { command: "echo $PWD$LEFT" }, { cwd })).output).toBe(`${cwd}\n`);
    expect((await box.run(bash, { command: "echo ran" }, { cwd: "/absent" })).output).toMatch(
      /^bash.*No such.*\n\[exit/,
    );
  });

  test("a command may be longer than an argument", async () => {
    const content = "it's a line\n".repeat(20_000);
    const hash = createHash("sha256").update(content).digest("hex");
    expect(await box.sh(`sha256sum <<'END'\n${content}END`)).toBe(`${hash}  -\n`);
  });

  test("git opens no editor and no pager", async () => {
    const command =
      "cd $(mktemp -d); git init -q; git commit -q --allow-empty -m one; git commit -q --allow-empty --amend";
    expect(await box.sh(`${command}; git --paginate log --format=%s`)).toBe("one\n");
  });

  test("a timeout kills the whole tree and nothing else", async () => {
    await box.sh("sleep 700 &");
    const { output, failed } = await box.run(bash, { command: stubborn(701), timeout_seconds: 1.5 });
    expect([output, failed]).toEqual([expect.stringMatching(/^started\n\[timed out after 1.5 s/), true]);
    expect([await sleepers(701), await sleepers(700)]).toEqual([0, 1]);
  });

  test("a timeout lets a command clean up", async () => {
    const { output } = await box.run(bash, { command: "trap 'echo tidied' EXIT; sleep 600", timeout_seconds: 1.5 });
    expect(output).toContain("tidied\n[timed out");
  });

  test("a cancel kills the whole tree", async () => {
    const cancel = new AbortController();
    const overrides = { signal: cancel.signal, emit: () => cancel.abort(new Error("cancelled")) };
    await expect(box.run(bash, { command: stubborn(702) }, overrides)).rejects.toThrow(/^cancelled$/);
    expect(await sleepers(702)).toBe(0);
  });

  test("what a command leaves running holds up nothing, and prints into no later command", async () => {
    expect(await box.sh("sleep 600 & echo ok")).toBe("ok\n");
    const pid = await box.sh("(while sleep 0.01; do echo noise; done) & echo $!");
    expect(await box.sh(`sleep 0.1; kill ${/\d+/.exec(pid)} && echo alive`)).toBe("alive\n");
  });

  test("orphans are reaped", async () => {
    const zombies = "grep -ls '^State:.Z' /proc/[0-9]*/status";
    expect(await box.sh(`for i in $(seq 200); do (true &); done; while ${zombies} >/dev/null; do :; done`)).toBe("");
  });

  test("long output keeps both ends, and the whole is a file and an artifact", async () => {
    const whole = Array.from({ length: 100_000 }, (_, index) => `北${index + 1}\n`).join("");
    const { output, artifact } = await box.run(bash, { command: "seq -f 北%g 100000" });
    const [, head, dropped, file, tail] = /^(.*)\[(\d+) bytes dropped here; .* in (\S+)\]\n(.*)$/s.exec(output)!;
    expect([whole.startsWith(head!.trimEnd()), whole.endsWith(tail!)]).toEqual([true, true]);
    expect(Buffer.byteLength(whole) - Number(dropped)).toBeCloseTo(30_000, -1);
    expect(await box.sh(`grep -c 北 ${file}`)).toBe("100000\n");
    expect([artifact?.kind, String(box.artifacts.get(artifact!.name)) === whole]).toEqual(["output", true]);
  });

  test("150 MB on one line passes through a toolbox that stays small", async () => {
    let size = 0;
    const saveArtifact = async (name: string, kind: any, open: any) => {
      for await (const chunk of open()) size += chunk.length;
      return { name, kind, size, sha256: "" };
    };
    const command = "printf first; head -c 150000000 /dev/zero; printf last";
    const { output } = await box.run(bash, { command }, { saveArtifact });
    expect(output).toMatch(/^first\0+\n\[149970009 bytes dropped.*\]\n\0+last$/);
    expect(size).toBe(150_000_009);
    expect(Number(await box.sh("awk '/VmHWM/ { print $2 }' /proc/$PPID/status"))).toBeLessThan(150_000);
  });

  test("a result survives an artifact that cannot be stored", async () => {
    const saveArtifact = () => Promise.reject(new Error("the store is down"));
    const { output } = await box.run(bash, { command: "seq 20000" }, { saveArtifact });
    expect(output).toMatch(/20000\n\[.*the store is down\]$/);
  });

  test("live output is coalesced", async () => {
    const texts: string[] = [];
    const started = performance.now();
    const command = "for i in $(seq 100); do echo $i; sleep 0.005; done";
    const { output } = await box.run(bash, { command }, { emit: (event: any) => texts.push(event.text) });
    expect(texts.length).toBeGreaterThan(1);
    expect(texts.length).toBeLessThanOrEqual((performance.now() - started + 50) / 95);
    expect(output.startsWith(texts.join(""))).toBe(true);
  });
});

describe("background shells", () => {
  const start = async (command: string, more = {}) =>
    /sh_\w+/.exec((await box.run(bash, { command, background: true, ...more })).output)![0];
  const read = async (shell_id: string) => (await box.run(bashOutput, { shell_id, wait_seconds: 30 })).output;
  async function readToEnd(shell_id: string, output = "[running]") {
    while (output.endsWith("[running]")) output = output.replace("[running]", await read(shell_id));
    return output;
  }

  test("take input and give only new output", async () => {
    const shell_id = await start("echo ready; cat /dev/stdin; exit 4");
    expect(await read(shell_id)).toBe("ready\n[running]");
    expect((await box.run(bashOutput, { shell_id, wait_seconds: 0 })).output).toBe("[running]");
    expect((await box.run(writeStdin, { shell_id, text: "one\n", wait_seconds: 30 })).output).toBe("one\n[running]");
    const { output } = await box.run(writeStdin, { shell_id, text: "two\n", close: true });
    expect(await readToEnd(shell_id, output)).toBe("two\n[exit code 4]");
    await expect(box.run(writeStdin, { shell_id, text: "late" })).rejects.toThrow("is closed");
  });

  test("are listed, and killed with all they started", async () => {
    const shell_id = await start(stubborn(703));
    await read(shell_id);
    expect((await box.run(listShells, {})).output).toContain(`${shell_id} [running] "trap`);
    expect((await box.run(killShell, { shell_id })).output).toBe("[stopped]");
    expect(await sleepers(703)).toBe(0);
    expect((await box.run(listShells, {})).output).toContain(`${shell_id} [stopped]`);
  });

  test("keep to a timeout", async () => {
    expect(await readToEnd(await start("sleep 600", { timeout_seconds: 0.1 }))).toContain("timed out after 0.1 s");
  });

  test("an unknown id says what to do", async () => {
    await expect(read("sh_absent")).rejects.toThrow(/no background shell sh_absent.*list_shells/);
  });

  test("their number is bounded", async () => {
    const ids = [];
    for (let count = 0; count < 32; count++) ids.push(await start("sleep 600"));
    await expect(start("true")).rejects.toThrow("kill_shell");
    await box.run(killShell, { shell_id: ids[0] });
    expect(await readToEnd(await start("echo room"))).toBe("room\n[exit code 0]");
  });
});
