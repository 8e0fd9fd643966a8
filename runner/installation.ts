import { statSync } from "node:fs";
import { join } from "node:path";

// This file sits one level below the package root, both as source and bundled into dist/.
const packageRoot = join(import.meta.dirname, "..");

/** The path of a file shipped in the package, such as a Dockerfile. */
export const shippedFile = (...path: string[]) => join(packageRoot, ...path);

/** The path of a file that the build made, such as the toolbox script. Tests point this at their own build. */
export const builtFile = (name: string) => join(process.env.AGENT_BUILD_DIR ?? shippedFile("dist"), name);

/** Differs between any two builds or installations. */
export function buildStamp(): string {
  const program = builtFile("agent.js");
  return `${program} ${statSync(program).ctimeMs}`;
}
