import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { agentHome } from "../home.ts";

// An editor needs an id before the first prompt, which is what makes a session. A file's name pairs the two.
const folder = () => join(agentHome(), "editor-sessions");

export function keepAlias(alias: string, session: string, cwd: string): void {
  mkdirSync(folder(), { recursive: true, mode: 0o700 });
  writeFileSync(join(folder(), `${alias}.${session}`), cwd);
}

/** The directory in which the editor began the session. */
export const folderOf = (alias: string, session: string) => readFileSync(join(folder(), `${alias}.${session}`), "utf8");

/** The editor's id for each session that was started in one. */
export function readAliases(): Map<string, string> {
  const pairs = (existsSync(folder()) ? readdirSync(folder()) : []).map((name) => name.split("."));
  return new Map(pairs.map(([alias = "", session = ""]) => [session, alias]));
}
