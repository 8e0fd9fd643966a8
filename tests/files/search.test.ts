import { expect, test } from "vitest";
import { workspace } from "./workspace.ts";

const project = {
  ".gitignore": "vendor/\n*.log\n/src/made.ts\n",
  ".git/config.yml": "needle\n",
  ".github/workflows/ci.yml": "needle\n",
  "app/(auth)/[id]/page.tsx": "page\n",
  "debug.log": "needle\n",
  "src/a.ts": "one\nNeedle --force\r\nthree\n",
  "src/deep/b.ts": "f(x)\n",
  "src/made.ts": "needle\n",
  "vendor/lib/c.ts": "needle\n",
};

test.each([
  [{ pattern: "**/*.yml" }, ".github/workflows/ci.yml"],
  [{ pattern: "*.ts" }, "src/a.ts\nsrc/deep/b.ts"],
  [{ pattern: "./src/*.{ts,tsx}" }, "src/a.ts"],
  [{ pattern: "*", path: "src" }, "src/a.ts\nsrc/deep/b.ts"],
  [{ pattern: "deep/*", path: "src" }, "src/deep/b.ts"],
  [{ pattern: "src/deep/" }, "src/deep/b.ts"],
  [{ pattern: "app/(auth)/[id]/*" }, "app/(auth)/[id]/page.tsx"],
  [{ pattern: "*.ts", path: "vendor" }, "vendor/lib/c.ts"],
  [{ pattern: "*.log" }, expect.stringMatching(/^No matches/)],
  [{ pattern: "--files" }, expect.stringMatching(/^No matches/)],
])("glob %j", async (args, expected) => {
  expect(await workspace(project).run("glob", args)).toEqual(expected);
});

test.each([
  [{ pattern: "needle" }, ".github/workflows/ci.yml:1:needle"],
  [{ pattern: "needle", glob: "*.{log,ts,yml}" }, ".github/workflows/ci.yml:1:needle"],
  [{ pattern: "needle", ignore_case: true, files_only: true }, ".github/workflows/ci.yml\nsrc/a.ts"],
  [{ pattern: "needle", ignore_case: true, glob: "!*.yml" }, "src/a.ts:2:Needle --force"],
  [{ pattern: "--force$", context: 1 }, "src/a.ts-1-one\nsrc/a.ts:2:Needle --force\nsrc/a.ts-3-three"],
  [{ pattern: "f(x)", literal: true }, "src/deep/b.ts:1:f(x)"],
  [{ pattern: "one\\nNee", multiline: true }, "src/a.ts:1:one\nsrc/a.ts:2:Needle --force"],
  [{ pattern: "needle", path: "debug.log" }, "debug.log:1:needle"],
])("grep %j", async (args, expected) => {
  expect(await workspace(project).run("grep", args)).toBe(expected);
});

test("paths are shown from the working folder, and a glob may be absolute", async () => {
  const files = workspace(project);
  const context = { cwd: files.at("src") };
  expect(await files.run("glob", { pattern: files.at("src/*/*.ts") }, context)).toBe("deep/b.ts");
  expect(await files.run("glob", { pattern: "*.yml", path: ".." }, context)).toBe(files.at(".github/workflows/ci.yml"));
});

test("bad patterns say what to do", async () => {
  const files = workspace(project);
  await expect(files.run("grep", { pattern: "f(" })).rejects.toThrow(/unclosed group.*set literal/s);
  await expect(files.run("glob", { pattern: "../*" })).rejects.toThrow("Put the folder in path");
  await expect(files.run("glob", { pattern: "*a".repeat(11) })).rejects.toThrow("10 wildcards");
});

test("output is capped in lines and in width", async () => {
  const files = workspace({ a: `hit${"x".repeat(2 ** 20)}\n`, b: "hit\n".repeat(2_000_000) });
  const lines = (await files.run("grep", { pattern: "hit" })).split("\n");
  expect(lines[0]!.length).toBeLessThan(600);
  expect(lines.slice(499)).toEqual(["b:499:hit", expect.stringContaining("Stopped after 500 lines. Narrow")]);
});

test("a binary file does not disturb the results after it", async () => {
  const files = workspace({ a: `hit\n${"x\n".repeat(200_000)}\0`, b: "hit\n", c: "hit\0" });
  expect(await files.run("grep", { pattern: "hit" })).toBe("a:1:hit\nb:1:hit");
  expect(await files.run("grep", { pattern: "hit" }, { deniedPaths: ["/b"] })).toBe("a:1:hit");
  expect(await files.run("grep", { pattern: "hit", path: "c" })).toBe("c is binary, and it matches.");
});

test("a search can be cancelled", async () => {
  const cancel = new AbortController();
  const searching = workspace(project).run("grep", { pattern: "needle" }, { signal: cancel.signal });
  cancel.abort();
  await expect(searching).rejects.toThrow("aborted");
});
