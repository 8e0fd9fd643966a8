import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "init.defaultBranch=main"];

export const git = (cwd: string, ...args: string[]) =>
  execFileSync("git", [...identity, ...args], { cwd, env, encoding: "latin1", stdio: "pipe", maxBuffer: 2 ** 28 });
export const sh = (cwd: string, script: string) =>
  execFileSync("sh", ["-ec", script], { cwd, env, encoding: "utf8", stdio: "pipe" });

export function write(root: string, files: Record<string, string | Buffer>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

export function commitAll(root: string, message = "Start") {
  git(root, "init", "-q");
  git(root, "add", "-A");
  git(root, "commit", "-qm", message);
  return git(root, "rev-parse", "HEAD").trim();
}

/** A path with one character per byte. */
export const at = (root: string, path: string) => Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, "latin1")]);

/** Every file and symlink outside any .git, with its kind and a hash of its bytes. */
export function listing(root: string, prefix = ""): Record<string, string> {
  const found: Record<string, string> = {};
  for (const name of readdirSync(at(root, prefix), "latin1").sort()) {
    const file = at(root, prefix + name);
    const stats = lstatSync(file);
    if (name === ".git") continue;
    if (stats.isDirectory()) Object.assign(found, listing(root, `${prefix}${name}/`));
    else if (stats.isSymbolicLink()) found[prefix + name] = `link ${readlinkSync(file, "latin1")}`;
    else if (stats.isFile()) {
      const hash = createHash("sha1").update(readFileSync(file)).digest("hex");
      found[prefix + name] = `${stats.mode & 0o100 ? "program" : "file"} ${hash}`;
    }
  }
  return found;
}

export const namesOf = (root: string) => Object.keys(listing(root)).sort();
