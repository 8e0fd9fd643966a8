import { execFile } from "node:child_process";
import { cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import manifest from "../../package.json" with { type: "json" };
import { builtFile, shippedFile } from "../../runner/installation.ts";

const run = promisify(execFile);

/** Packs this run's build with npm, and unpacks it in `project` with its declared dependencies alone. */
export async function installPackage(project: string): Promise<string> {
  const staged = join(project, "staged");
  for (const entry of manifest.files.filter((each) => !each.startsWith("!"))) {
    cpSync(entry === "dist" ? builtFile("") : shippedFile(entry), join(staged, entry), { recursive: true });
  }
  // In place of `prepare`, which would build it all again.
  await run(process.execPath, [shippedFile("scripts/describe-sdk.mjs"), join(staged, "dist")]);
  writeFileSync(join(staged, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  const { stdout: tarball } = await run("npm", ["pack", "--silent", "--offline"], { cwd: staged });

  const installed = join(project, "node_modules", manifest.name);
  mkdirSync(installed, { recursive: true });
  await run("tar", ["-xzf", join(staged, tarball.trim()), "-C", installed, "--strip-components=1"]);
  rmSync(staged, { recursive: true });
  for (const name of Object.keys(manifest.dependencies))
    symlinkSync(shippedFile("node_modules", name), join(project, "node_modules", name));
  return installed;
}
