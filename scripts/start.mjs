// `npm start`: sets up all that Drydock needs, then runs the demo, or the task given as an argument.
import { join } from "node:path";
import { foreground, installDependencies, loadSetup, main, root, step } from "./setup/checkout.mjs";

await main(async () => {
  await installDependencies();
  await step(process.execPath, ["scripts/build.mjs"], "The build failed. Fix what it reports, then try again.");
  const { prepareSandboxes } = await loadSetup();
  await prepareSandboxes();

  const task = process.argv.slice(2);
  const args = task.length > 0 ? ["exec", "--auto", ...task] : ["demo"];
  return foreground(process.execPath, [join(root, "dist/agent.js"), ...args], { cwd: process.env.INIT_CWD });
});
