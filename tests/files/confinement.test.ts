import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { codex, workspace } from "./workspace.ts";

const changes = (path: string): [string, object][] => [
  ["write", { path, content: "x" }],
  ["edit", { path, old_string: "key", new_string: "x" }],
  ["apply_patch", { patch: codex(`*** Add File: ${path}`, "+x") }],
  ["apply_patch", { patch: codex(`*** Update File: ${path}`, "+x") }],
  ["apply_patch", { patch: codex("*** Update File: plain", `*** Move to: ${path}`) }],
];
const uses = (path: string): [string, object][] => [
  ...changes(path),
  ["read", { path }],
  ["grep", { path, pattern: "key" }],
  ["glob", { path, pattern: "*" }],
];

test.each([
  "../outside/file",
  "../workspace-2/x",
  "to-file",
  "to-folder/file",
  "to-folder/new/x",
  "dangling",
  "chain",
  "climbing",
])("every tool refuses %s", async (path) => {
  const files = workspace({ plain: "a\n" });
  writeFileSync(`${files.outside}/file`, "key");
  files.link("to-file", `${files.outside}/file`);
  files.link("to-folder", "../outside");
  files.link("dangling", "../outside/absent");
  files.link("chain", "dangling");
  files.link("climbing", "to-folder/../absent");
  for (const [tool, args] of uses(path)) await expect(files.run(tool, args)).rejects.toThrow("outside the workspace");
  expect(readdirSync(files.outside)).toEqual(["file"]);
  expect(await files.run("grep", { pattern: "key" })).toMatch(/^No matches/);
});

test("a loop of links is refused", async () => {
  const files = workspace();
  files.link("loop", "loop");
  files.link("long", "absent/../long");
  await expect(files.run("write", { path: "loop", content: "" })).rejects.toThrow("symbolic links");
  await expect(files.run("write", { path: "long", content: "" })).rejects.toThrow("symbolic links");
});

test("the home and state folders can be read but not changed, and /tmp both", async () => {
  const files = workspace({ plain: "a\n" });
  writeFileSync(`${files.home}/log`, "key");
  writeFileSync(`${files.state}/log`, "key");
  for (const path of ["~/log", `${files.state}/log`]) {
    expect(await files.run("read", { path })).toBe("1\tkey");
    for (const [tool, args] of changes(path)) await expect(files.run(tool, args)).rejects.toThrow("change only");
  }
  const scratch = mkdtempSync("/tmp/drydock-files-");
  onTestFinished(() => rmSync(scratch, { recursive: true }));
  await files.run("apply_patch", { patch: codex("*** Update File: plain", `*** Move to: ${scratch}/x`) });
  expect(await files.run("read", { path: `${scratch}/x` })).toBe("1\ta");
});

const denied = { deniedPaths: ["secrets/**", "*.pem"] };

test.each(["secrets/token", "SECRETS/new", "alias/token", "innocent", "src/../secrets/token", "src/id.pem"])(
  "a rule denies %s to every tool",
  async (path) => {
    const files = workspace({ plain: "a\n", "secrets/token": "key" });
    files.link("alias", "secrets");
    files.link("innocent", "secrets/token");
    for (const [tool, args] of uses(path))
      await expect(files.run(tool, args, denied)).rejects.toThrow("permission rule");
    expect(files.text("secrets/token")).toBe("key");
  },
);

test("searches, listings and suggestions leave denied files out", async () => {
  const files = workspace({ "secrets/token": "key", "src/server.pem": "key", "src/a": "key" });
  files.link("alias", "secrets");
  expect(await files.run("grep", { pattern: "key" }, denied)).toBe("src/a:1:key");
  expect(await files.run("glob", { pattern: "*" }, { ...denied, cwd: files.at("src") })).toBe("a");
  expect(await files.run("grep", { pattern: "key", path: "alias" }, denied)).toMatch(/^No matches/);
  expect(await files.run("read", { path: "src" }, denied)).toBe("a");
  await expect(files.run("read", { path: "src/server.pen" }, denied)).rejects.toThrow("Find it with glob");
});
