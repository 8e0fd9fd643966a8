// `npm test`: sets up the real services that the tests use, then runs vitest with the given arguments.
import { foreground, installDependencies, loadSetup, main } from "./setup/checkout.mjs";

await main(async () => {
  await installDependencies();
  const { prepareTests } = await loadSetup();
  await prepareTests();
  return foreground(process.execPath, ["node_modules/vitest/vitest.mjs", "run", ...process.argv.slice(2)]);
});
