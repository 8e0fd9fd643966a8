import { execFileSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import type { Machine } from "../support/agent.ts";

/** Each file's bytes, marked if it is executable or a symlink. */
export function filesIn(root: string): Record<string, string> {
  const paths = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((path) => !/^\.git(\/|$)/.test(path));
  const files: Record<string, string> = {};
  for (const path of paths) {
    const file = join(root, path);
    const stats = lstatSync(file);
    if (stats.isSymbolicLink()) files[path] = `-> ${readlinkSync(file)}`;
    else if (stats.isFile()) files[path] = `${stats.mode & 0o100 ? "+x " : ""}${readFileSync(file, "latin1")}`;
  }
  return files;
}

/** What `git apply` makes of these files. */
export function patched(machine: Machine, files: Record<string, string | Buffer>, patch: string) {
  const cwd = machine.project(files);
  if (patch) execFileSync("git", ["apply"], { cwd, input: patch });
  return filesIn(cwd);
}

export const numbered = (edits: Record<number, string> = {}) =>
  Array.from({ length: 9 }, (_, index) => `${edits[index + 1] ?? `line ${index + 1}`}\n`).join("");
