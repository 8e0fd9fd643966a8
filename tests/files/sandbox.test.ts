import { afterAll, beforeAll, expect, test } from "vitest";
import { type TestSandbox, testSandbox } from "../support/sandbox.ts";
import { codex, toolNamed } from "./workspace.ts";

let box: TestSandbox;
const call = (name: string, args: object, context = {}) => box.run(toolNamed(name), args, context);
const run = async (name: string, args: object, context = {}) => (await call(name, args, context)).output;

beforeAll(async () => {
  box = await testSandbox({ limits: { memory_mib: 256 } });
}, 600_000);
afterAll(() => box?.close());

test("a file is written, edited, patched, found and run", async () => {
  await run("write", { path: ".github/ci.sh", content: "echo one\r\n" });
  await box.sh("chmod +x .github/ci.sh");
  await run("edit", { path: ".github/ci.sh", old_string: "one", new_string: "two" });
  await run("apply_patch", { patch: codex("*** Update File: .github/ci.sh", "*** Move to: .github/go.sh", "+echo é") });
  expect(await run("read", { path: ".github/go.sh" })).toBe("1\techo two\n2\techo é");
  expect(await run("glob", { pattern: "*.sh" })).toBe(".github/go.sh");
  expect(await run("grep", { pattern: "two$", glob: "*.sh" })).toBe(".github/go.sh:1:echo two");
  expect(await run("grep", { pattern: "two$" }, { deniedPaths: [".github/**"] })).toMatch(/^No matches/);
  expect(await box.sh("./.github/go.sh | tr -d '\\r'")).toContain("two\né");
});

test.each([200_000, 2 ** 22])("%i characters of content cross the pipe", async (length) => {
  await run("write", { path: "large", content: "€".repeat(length) });
  expect(Number(await box.sh("wc -c < large; rm large"))).toBe(3 * length);
});

test("the largest image crosses the pipe", async () => {
  const size = 3.5 * 2 ** 20;
  await box.sh(`printf '\\377\\330\\377\\331' > photo && truncate -s ${size} photo`);
  const { images } = await call("read", { path: "photo" });
  expect(Buffer.from(images![0]!.base64, "base64").length).toBe(size);
});

test("links out of the workspace, devices and pipes are refused", async () => {
  await box.sh("ln -s /etc/passwd out && ln -s /dev/zero zero && mkfifo pipe");
  await expect(run("read", { path: "out" })).rejects.toThrow("to /etc/passwd, which is outside the workspace");
  await expect(run("write", { path: "out", content: "" })).rejects.toThrow("outside the workspace");
  await expect(run("read", { path: "zero" })).rejects.toThrow("outside the workspace");
  await expect(run("read", { path: "pipe" })).rejects.toThrow("named pipe");
});

test("long command output can be read where it was kept", async () => {
  const path = /\/sandbox\/state\/[\w./-]*\w/.exec(await box.sh("seq 200000"))![0];
  expect(await run("read", { path, offset: 100_000, limit: 1 })).toMatch(/^100000\t100000\n/);
});

test("a folder that cannot be written undoes the patch", async () => {
  await box.sh("mkdir -p undo/locked && echo a > undo/a && echo b > undo/locked/b && chmod 555 undo/locked");
  const patch = codex("*** Delete File: undo/a", "*** Add File: undo/c", "+c", "*** Delete File: undo/locked/b");
  await expect(run("apply_patch", { patch })).rejects.toThrow("permission was denied");
  expect((await box.sh("find undo -type f | sort")).trim()).toBe("undo/a\nundo/locked/b");
});

test("a full disk leaves the old content", async () => {
  await box.sh("mkdir /tmp/full && echo old > /tmp/full/f && { cat /dev/zero > /tmp/filler || true; }");
  await expect(run("write", { path: "/tmp/full/f", content: "x".repeat(2 ** 20) })).rejects.toThrow("disk is full");
  expect((await box.sh("rm /tmp/filler; ls -A /tmp/full; cat /tmp/full/f")).trim()).toBe("f\nold");
});
