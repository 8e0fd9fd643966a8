// `npm run chaos [-- --without-fencing]`: the chaos test at full length. SEED and FAULTS choose the run.
import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { foreground, main } from "./setup/checkout.mjs";

await main(async () => {
  const { values } = parseArgs({ options: { "without-fencing": { type: "boolean" } } });
  const { SEED = String(randomInt(2 ** 31)), FAULTS = "200" } = process.env;
  if (!/^\d{1,10}$/.test(SEED) || !/^[1-9]\d{0,4}$/.test(FAULTS)) {
    throw new Error("SEED must be a whole number, and FAULTS one from 1 to 99999.");
  }
  console.error(`SEED=${SEED} FAULTS=${FAULTS}`);
  const env = { ...process.env, SEED, FAULTS, WITHOUT_FENCING: values["without-fencing"] ? "1" : "" };
  const test = ["tests/chaos/chaos.test.ts", "--testNamePattern=nothing is lost"];
  return foreground(process.execPath, ["scripts/test.mjs", ...test], { env });
});
