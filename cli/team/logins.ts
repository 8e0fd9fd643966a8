import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { replaceFile } from "../../protocol/files.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import { UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";

/** A file for each origin, so that a token is only ever sent to the server that it came from. */
const fileOf = (url: string) => join(agentHome(), "logins", sha256Of(new URL(url).origin));

const latestFile = () => join(agentHome(), "latest-server");

export function savedToken(url: string): string | undefined {
  const file = fileOf(url);
  return existsSync(file) ? readFileSync(file, "utf8") : undefined;
}

export function saveToken(url: string, token: string): void {
  const file = fileOf(url);
  const draft = `${file}.${randomUUID()}`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(draft, token, { mode: 0o600, flush: true });
  replaceFile(draft, file);
  writeFileSync(latestFile(), url);
}

/** The server last signed in to. */
export function latestServer(): string {
  if (existsSync(latestFile())) return readFileSync(latestFile(), "utf8");
  throw new UsageError("Name the server, as in --remote https://drydock.example.com, or sign in with: agent login");
}

export const forgetToken = (url: string) => rmSync(fileOf(url), { force: true });
