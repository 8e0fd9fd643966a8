// `node scripts/real-projects.mjs [NAME...]`: sets up real third-party projects in sandboxes, and runs their own tests.
// It needs a Debian host. What it fetches from npm and Debian goes into .cache/.
import { join } from "node:path";
import { foreground, installDependencies, loadSetup, main, root, step } from "./setup/checkout.mjs";

await main(async () => {
  await installDependencies();
  await step(process.execPath, ["scripts/build.mjs"], "The build failed. Fix what it reports, then try again.");
  await (await loadSetup()).prepareTests();

  const { build } = await import("esbuild");
  const outfile = join(root, ".cache/real-projects.mjs");
  const entryPoints = [join(root, "tests/real-projects/main.ts")];
  await build({ entryPoints, outfile, bundle: true, platform: "node", format: "esm", packages: "external" });
  return foreground(process.execPath, [outfile, ...process.argv.slice(2)]);
});
