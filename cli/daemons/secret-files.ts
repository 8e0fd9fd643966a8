import { readFileSync, statSync } from "node:fs";
import { messageOf } from "../../protocol/errors.ts";
import { UsageError } from "../exit.ts";

const VARIABLES = [
  "AGENT_ADMIN_TOKEN",
  "AGENT_RUNNER_TOKEN",
  "AGENT_SECRET_KEYS",
  "AGENT_GITHUB_WEBHOOK_SECRET",
  "DATABASE_URL",
  "AWS_ACCESS_KEY_ID",
  "AWS_SECRET_ACCESS_KEY",
  "OPENAI_API_KEY",
  "ANTHROPIC_API_KEY",
  "VAULT_TOKEN",
];
const MAX_BYTES = 64 * 1024;

function readSecret(path: string): string {
  const file = statSync(path);
  if (!file.isFile() || file.size > MAX_BYTES) throw new Error("it is not a plain file of at most 64 KiB");
  const value = readFileSync(path, "utf8").trim();
  if (!value) throw new Error("it is empty");
  return value;
}

/** Sets each NAME from the file in NAME_FILE, which keeps the value out of a container's settings. */
export function readSecretFiles(env = process.env): void {
  for (const name of VARIABLES) {
    const path = env[`${name}_FILE`];
    if (!path) continue;
    if (env[name]) throw new UsageError(`${name} and ${name}_FILE are both set. Unset one of them.`);
    try {
      env[name] = readSecret(path);
    } catch (cause) {
      throw new UsageError(`${name}_FILE names ${path}, but ${messageOf(cause)}. Put the value in that file.`);
    }
    delete env[`${name}_FILE`];
  }
}
