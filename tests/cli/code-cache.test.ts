import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { builtFile } from "../../runner/installation.ts";
import { scratch } from "../support/agent.ts";

/** The real entry point, beside a bundle that prints a word. */
function installation() {
  const folder = scratch("cache");
  onTestFinished(() => rmSync(folder, { recursive: true }));
  copyFileSync(builtFile("agent.js"), join(folder, "agent.js"));
  const prints = (word: string) => writeFileSync(join(folder, "commands.cjs"), `(() => console.log("${word}"))`);
  prints("one");
  return {
    prints,
    run: (...flags: string[]) =>
      execFileSync(process.execPath, [...flags, join(folder, "agent.js")], { encoding: "utf8" }),
    caches: () => readdirSync(folder).flatMap((name) => (name.endsWith(".cache") ? join(folder, name) : [])),
  };
}

test("a second run uses the bytecode that the first one left", () => {
  const { run, caches } = installation();
  expect(run()).toBe("one\n");
  const [cache] = caches();
  const { ino } = statSync(cache);
  expect([run(), caches(), statSync(cache).ino]).toEqual(["one\n", [cache], ino]);
});

test("a changed program of the same length is never run from the old bytecode", () => {
  const { run, prints } = installation();
  run();
  prints("two");
  expect([run(), run()]).toEqual(["two\n", "two\n"]);
});

test("a cache that is cut short, or cannot be replaced, fails nothing", () => {
  const { run, caches } = installation();
  run();
  const [cache] = caches();
  writeFileSync(cache, readFileSync(cache).subarray(0, 100));
  expect(run()).toBe("one\n");
  rmSync(cache);
  mkdirSync(cache);
  expect([run(), caches()]).toEqual(["one\n", [cache]]);
});

test("other flags of V8 get a cache of their own", () => {
  const { run, caches } = installation();
  expect([run(), run("--no-opt"), caches().length]).toEqual(["one\n", "one\n", 2]);
});
