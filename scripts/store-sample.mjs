// Remakes the stored sample and fingerprints of the newest format, in tests/stored/. Needs a container engine.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const root = join(import.meta.dirname, "..");
const folder = join(root, `.build-${process.pid}`);
const maker = join(folder, "make-sample.mjs");
const env = { AGENT_BASE_IMAGE: "debian-packages", ...process.env, AGENT_BUILD_DIR: folder };
const node = (...args) => execFileSync(process.execPath, args, { cwd: root, env, stdio: "inherit" });

try {
  node("scripts/build.mjs", folder);
  const entryPoints = [join(root, "tests/stored/make-sample.ts")];
  await build({ entryPoints, outfile: maker, bundle: true, platform: "node", format: "esm", packages: "external" });
  node(maker);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
