import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { sha256Of } from "../../../protocol/sha256.ts";
import { agentHome } from "../../home.ts";

const KEPT = 100;
const MOST_LENGTH = 10_000;

const fileOf = (cwd: string) => join(agentHome(), "history", sha256Of(resolve(cwd)));

/** What was entered in a directory, oldest first. */
export function readHistory(cwd: string): string[] {
  try {
    return JSON.parse(readFileSync(fileOf(cwd), "utf8"));
  } catch {
    return [];
  }
}

export function addToHistory(cwd: string, text: string): void {
  if (text.length > MOST_LENGTH) return;
  const file = fileOf(cwd);
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, JSON.stringify([...readHistory(cwd), text].slice(-KEPT)), { mode: 0o600 });
  } catch {
    // A full disk must not stop the message.
  }
}
