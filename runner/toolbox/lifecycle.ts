import { chmodSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { access } from "node:fs/promises";
import { dirname } from "node:path";
import type { SandboxLimits } from "../../protocol/settings.ts";
import type { OperationContext } from "./operation.ts";
import { prepareShells, shells } from "./shell/shells.ts";

export const lifecycleOperations = {
  /** Runs while the container waits in the pool. It leaves the volume alone, which a session may still be using. */
  async prepare(input: { imageEnv: Record<string, string>; limits: SandboxLimits }, context: OperationContext) {
    // This starts Node's worker threads, which could not start later under a full process table.
    await access(context.programs.git);
    return { hasShell: await prepareShells(input.imageEnv, input.limits) };
  },

  /** Hands the container to a session. Files are in base64. */
  async begin(input: { env: Record<string, string>; files: Record<string, string> }, context: OperationContext) {
    for (const folder of [context.workspace, context.home, context.state]) chmodSync(folder, 0o755);
    for (const [path, content] of Object.entries(input.files)) {
      mkdirSync(dirname(path), { recursive: true });
      rmSync(path, { force: true, recursive: true });
      writeFileSync(path, content, "base64");
    }
    shells().begin(input.env);
  },

  async ping() {},
};
