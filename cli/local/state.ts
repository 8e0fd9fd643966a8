import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { replaceFile } from "../../protocol/files.ts";
import { buildStamp } from "../../runner/installation.ts";
import type { LocalPaths } from "./paths.ts";

export interface LocalState {
  pid: number;
  token: string;
  fingerprint: string;
}

/** The variables that the background process reads once, at its start. */
const READ_AT_START = /^(DOCKER_|OTEL_|AGENT_BASE_IMAGE$|NODE_EXTRA_CA_CERTS$|(https?|no)_proxy$)/i;

/** Differs when the running process is not the one that this command would start. */
export function fingerprint(): string {
  const environment = Object.entries(process.env).filter(([name]) => READ_AT_START.test(name));
  return createHash("sha256")
    .update(JSON.stringify([buildStamp(), environment.sort()]))
    .digest("hex");
}

export const readState = ({ state }: LocalPaths): LocalState | undefined =>
  existsSync(state) ? JSON.parse(readFileSync(state, "utf8")) : undefined;

/** Only a first look, since its id may have passed to another process. The lock is what decides. */
export function isRunning({ pid }: LocalState): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

export function writeState({ state }: LocalPaths, value: LocalState): void {
  writeFileSync(`${state}.new`, JSON.stringify(value), { mode: 0o600, flush: true });
  replaceFile(`${state}.new`, state);
}
