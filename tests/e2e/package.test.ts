import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { builtFile, shippedFile } from "../../runner/installation.ts";
import { ownMachine } from "../support/scenario.ts";

test("the files that the package ships, with its declared dependencies alone, run the demo", async () => {
  const machine = ownMachine({ AGENT_BUILD_DIR: undefined });
  const installed = join(machine.root, "package");
  for (const entry of ["package.json", ...manifest.files]) {
    cpSync(entry === "dist" ? builtFile("") : shippedFile(entry), join(installed, entry), { recursive: true });
  }
  mkdirSync(join(installed, "node_modules"));
  for (const name of Object.keys(manifest.dependencies))
    symlinkSync(shippedFile("node_modules", name), join(installed, "node_modules", name));
  machine.program = [join(installed, manifest.bin.agent)];

  const { code, stdout, stderr } = await machine.run(["demo"], { env: { TMPDIR: machine.root } });

  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/^SCRIPTED DEMO: no model is called[\s\S]*not ok 2/);
  expect(stdout).toMatch(/# pass 2\n# fail 0[\s\S]*diff --git a\/split.js/);
  const project = /The sample project is in (\S+)/.exec(stderr)![1];
  expect(readFileSync(join(project, "split.js"), "utf8")).toContain("cents % people");
  execFileSync(process.execPath, ["--test"], { cwd: project });
});
