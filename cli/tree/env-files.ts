import { join } from "node:path";
import type { FileVersion } from "../../protocol/changeset.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import { readLocal } from "./disk.ts";
import { isEnvFile } from "./ignored.ts";
import type { Shadow } from "./shadow.ts";

const recordOf = (path: string) => join("env-files", sha256Of(path));

/** For when the agent's own version of a file is written. */
export function noteIfEnvFile(shadow: Shadow, path: string, { id }: FileVersion): void {
  if (isEnvFile(path)) shadow.write(recordOf(path), id);
}

/** An untracked `.env` may, unless it is still as the agent wrote it. */
export function mayHoldKeys(shadow: Shadow, path: string): boolean {
  if (!isEnvFile(path)) return false;
  const written = shadow.read(recordOf(path));
  return !written || written !== readLocal(shadow.root, path).version?.id;
}
