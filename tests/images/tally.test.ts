import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { shippedFile } from "../../runner/installation.ts";
import { temporaryFolder } from "./fixtures.ts";

const node = (cwd: string, ...args: string[]) => spawnSync(process.execPath, args, { cwd, encoding: "utf8" });

function lastLineOfCi(source: string) {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "good.test.js"), 'test("good", () => {});');
  writeFileSync(join(folder, "other.test.js"), source);
  const options = ["--globals", "--reporter=json", "--outputFile.json=report.json"];
  const vitest = node(folder, shippedFile("node_modules/vitest/vitest.mjs"), "run", ...options);
  const tally = node(folder, shippedFile("scripts/setup/tally.mjs"), "report.json", ...(vitest.status ? ["test"] : []));
  return [tally.stdout.trim().split("\n").at(-1), tally.status];
}

test.each([
  ["a green run", 'test("a", () => {});', "2 passed, 0 failed", 0],
  ["failed tests", 'test.each([1, 2])("a", () => { throw 1; });', "1 passed, 2 failed", 1],
  ["a file that does not load", 'import "./missing.js";', "1 passed, 1 failed", 1],
  [
    "an unhandled error",
    'test("a", () => { Promise.reject(1); return new Promise(setImmediate); });',
    "2 passed, 1 failed",
    1,
  ],
])("CI's last line counts %s", (_, source, line, status) => {
  expect(lastLineOfCi(source)).toEqual([line, status]);
});
