import { execFileSync } from "node:child_process";
import { chmodSync, readlinkSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { codex, workspace } from "./workspace.ts";

const png = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

test("numbers lines and reads ranges", async () => {
  const files = workspace({ f: "\ufeffa\r\n\r\nc", empty: "" });
  expect(await files.run("read", { path: "f" })).toBe("1\ta\n2\t\n3\tc");
  expect(await files.run("read", { path: "f", offset: 3, limit: 1 })).toBe("3\tc");
  expect(await files.run("read", { path: "f", limit: 1 })).toMatch(/^1\ta\n\[.*Continue with offset=2\.\]$/);
  expect(await files.run("read", { path: "empty" })).toBe("empty is empty.");
  await expect(files.run("read", { path: "f", offset: 4 })).rejects.toThrow("ends at line 3");
});

test("following the offsets gives every line once", async () => {
  const lines = Array.from({ length: 9000 }, (_, n) => "é€".repeat(n % 40));
  const files = workspace({ f: `${lines.join("\n")}\n` });
  const seen: string[] = [];
  for (let offset = 1; offset; ) {
    const page = (await files.run("read", { path: "f", offset })).split("\n");
    offset = Number(/offset=(\d+)/.exec(page.at(-1)!)?.[1]);
    seen.push(...(offset ? page.slice(0, -1) : page));
  }
  expect(seen).toEqual(lines.map((line, n) => `${n + 1}\t${line}`));
});

test("cuts long lines, and keeps text well-formed", async () => {
  const files = workspace({ f: Buffer.concat([Buffer.from(`a${"😀".repeat(500_000)}\n`), Buffer.from([0xe9])]) });
  const output = await files.run("read", { path: "f" });
  expect(output).toMatch(/line cut.*\n2\t\ufffd$/);
  expect([output.isWellFormed(), output.length < 2100]).toEqual([true, true]);
});

test("reads the start of a file larger than memory, and can be cancelled within it", async () => {
  const files = workspace({ f: "line\n".repeat(5000) });
  truncateSync(files.at("f"), 2 ** 37);
  expect(await files.run("read", { path: "f" })).toMatch(/2000\tline\n.*offset=2001/);
  const cancel = new AbortController();
  const reading = files.run("read", { path: "f", offset: 6000 }, { signal: cancel.signal });
  cancel.abort();
  await expect(reading).rejects.toThrow("aborted");
});

test("lists a folder", async () => {
  const files = workspace({ b: "", "a/x": "", ".c": "" });
  expect(await files.run("read", { path: "." })).toBe(".c\na/\nb");
  expect(await files.run("read", { path: ".", offset: 2, limit: 1 })).toBe(
    "a/\n[3 entries in all. Continue with offset=3.]",
  );
});

test.each([
  ["image/png", png],
  ["image/jpeg", Buffer.from("ffd8ffe000104a464946ffd9", "hex")],
  ["image/gif", Buffer.from("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==", "base64")],
  ["image/webp", Buffer.from("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==", "base64")],
  ["image/png", Buffer.concat([png], 3.5 * 2 ** 20)],
])("returns %s by its content", async (media_type, bytes) => {
  const { images } = await workspace({ f: bytes }).call("read", { path: "f" });
  expect(images).toEqual([{ media_type, base64: bytes.toString("base64") }]);
});

test.each([
  ["over the 3.5 MiB", Buffer.concat([png], 4 * 2 ** 20)],
  ["cut short", png.subarray(0, 40)],
  ["a binary file (3 bytes)", Buffer.from([1, 0, 2])],
  ["UTF-16 text", Buffer.from("\ufeffa", "utf16le")],
])("describes a file as %s", async (words, bytes) => {
  expect(await workspace({ f: bytes }).call("read", { path: "f" })).toEqual({ output: expect.stringContaining(words) });
});

test("no tool hangs on a named pipe", async () => {
  const files = workspace();
  execFileSync("mkfifo", [files.at("pipe")]);
  const args = {
    path: "pipe",
    content: "",
    old_string: "a",
    new_string: "b",
    pattern: "a",
    patch: codex("*** Update File: pipe", "+a"),
  };
  for (const tool of ["read", "write", "edit", "apply_patch", "grep", "glob"]) {
    await expect(files.run(tool, args)).rejects.toThrow("named pipe");
  }
});

test.each([
  ["src/sesion.ts", "Did you mean src/session.ts?"],
  ["src/session.js", "Did you mean src/session.ts?"],
  ["Src/session.ts", "Did you mean src/session.ts?"],
  ["src/zebra.py", "Find it with glob."],
  ["src/session.ts/x", "Find it with glob."],
])("answers a read of %s with: %s", async (path, advice) => {
  await expect(workspace({ "src/session.ts": "" }).run("read", { path })).rejects.toThrow(
    `${path} does not exist. ${advice}`,
  );
});

test("writes make folders, count from the working folder and keep the mode", async () => {
  const files = workspace({ "sub/run": "old" });
  chmodSync(files.at("sub/run"), 0o700);
  const context = { cwd: files.at("sub") };
  expect(await files.run("write", { path: "a/b/c", content: "é" }, context)).toBe("Created a/b/c (2 bytes).");
  await files.run("write", { path: "run", content: "new" }, context);
  expect([files.tree(), files.mode("sub/run")]).toEqual([{ "sub/a/b/c": "é", "sub/run": "new" }, 0o700]);
  await expect(files.run("write", { path: "sub", content: "" })).rejects.toThrow("is a folder");
  await expect(files.run("write", { path: "big", content: "x".repeat(2 ** 22 + 1) })).rejects.toThrow("at most");
});

test("changes go through a link and keep it", async () => {
  const files = workspace();
  files.link("link", "deep/target");
  await files.run("write", { path: "link", content: "a\n" });
  await files.run("edit", { path: "link", old_string: "a", new_string: "b" });
  await files.run("apply_patch", { patch: codex("*** Update File: link", " b", "+c") });
  expect([readlinkSync(files.at("link")), files.tree()]).toEqual(["deep/target", { "deep/target": "b\nc\n" }]);
});
