import { chmodSync, existsSync, lstatSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { access } from "node:fs/promises";
import { dirname } from "node:path";
import type { SandboxLimits } from "../../protocol/settings.ts";
import { type OperationContext, sandboxPaths } from "./operation.ts";
import { prepareShells, shells } from "./shell/shells.ts";

// In a file and not in variables, so that a repository's own identity still wins.
const GIT_CONFIG = "[user]\n\tname = Drydock\n\temail = drydock@localhost\n";

/** Whatever earlier commands left in the way is replaced: otherwise they could make a volume unusable for good. */
function reclaimFolder(path: string): void {
  if (path === "/tmp" || path === sandboxPaths.volume || path === "/") return;
  reclaimFolder(dirname(path));
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (!found?.isDirectory()) {
    rmSync(path, { force: true });
    mkdirSync(path);
  } else if ((found.mode & 0o700) !== 0o700) chmodSync(path, found.mode | 0o700);
}

function place(path: string, content: Buffer | string): void {
  reclaimFolder(dirname(path));
  rmSync(path, { force: true, recursive: true });
  writeFileSync(path, content);
}

export const lifecycleOperations = {
  /** Runs while the container waits in the pool. It leaves the volume alone, which a session may still be using. */
  async prepare(input: { imageEnv: Record<string, string>; limits: SandboxLimits }, context: OperationContext) {
    // This starts Node's worker threads, which could not start later under a full process table.
    await access(context.programs.git);
    return { hasShell: await prepareShells(input.imageEnv, input.limits) };
  },

  /** Hands the container to a session. Files are in base64. */
  async begin(input: { env: Record<string, string>; files: Record<string, string> }, context: OperationContext) {
    for (const folder of [context.workspace, context.home, context.state]) reclaimFolder(folder);
    if (!existsSync(`${context.home}/.gitconfig`)) place(`${context.home}/.gitconfig`, GIT_CONFIG);
    for (const [path, content] of Object.entries(input.files)) place(path, Buffer.from(content, "base64"));
    shells().begin(input.env);
  },

  async ping() {},
};
