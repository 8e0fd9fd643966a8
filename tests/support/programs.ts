import { findProgram } from "../../scripts/setup/path.ts";

/** Whether a program is on the PATH, for `describe.skipIf`. CI skips nothing, so there a missing one is an error. */
export function available(program: string): boolean {
  if (findProgram(program)) return true;
  if (process.env.CI)
    throw new Error(`${program} is not on the PATH, and CI skips no test. Run the tests with npm test.`);
  return false;
}
