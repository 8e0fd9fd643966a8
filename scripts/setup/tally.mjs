// Prints CI's last line. Usage: tally.mjs VITEST_JSON_REPORT [FAILED_STEP...]
import { existsSync, readFileSync } from "node:fs";

const [path, ...failedSteps] = process.argv.slice(2);
const files = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).testResults : [];
const count = (tests, status) => tests.filter((test) => test.status === status).length;

const tests = files.flatMap((file) => file.assertionResults);
const passed = count(tests, "passed");
const skipped = tests.length - passed - count(tests, "failed");
// A file that did not load, or whose hook threw, fails with no failed test in it.
const failedTests = files
  .filter((file) => file.status === "failed")
  .reduce((sum, file) => sum + Math.max(1, count(file.assertionResults, "failed")), 0);
// An unhandled error shows only in the exit code of the test step.
const failed = failedTests + failedSteps.filter((step) => step !== "test" || failedTests === 0).length;

if (failedSteps.length > 0) console.log(`Failed steps: ${failedSteps.join(", ")}`);
if (skipped > 0) console.log(`${skipped} did not run`);
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed > 0 || passed === 0 ? 1 : 0;
