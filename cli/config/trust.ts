import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { digestOf, sha256Of } from "../../protocol/sha256.ts";
import type { Config } from "./schema.ts";

/** Of the settings rather than the file, so that a new comment or line ending does not ask again. */
export const configDigest = (config: Config) => digestOf(config);

const recordOf = (home: string, root: string) => join(home, "trust", sha256Of(root));

export function trustOf(home: string, root: string, config: Config): "trusted" | "changed" | "untrusted" {
  const record = recordOf(home, root);
  if (!existsSync(record)) return "untrusted";
  return readFileSync(record, "utf8") === configDigest(config) ? "trusted" : "changed";
}

export function grantTrust(home: string, root: string, config: Config): void {
  const record = recordOf(home, root);
  mkdirSync(dirname(record), { recursive: true, mode: 0o700 });
  writeFileSync(record, configDigest(config));
}

export const revokeTrust = (home: string, root: string) => rmSync(recordOf(home, root), { force: true });
