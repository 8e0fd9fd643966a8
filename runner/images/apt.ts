import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { DrydockError, messageOf } from "../../protocol/errors.ts";

/** Runs a program to its end and gives its output. A failure quotes the end of what it said. */
export async function run(program: string, args: string[], env = process.env): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { env, maxBuffer: 64 << 20 })).stdout;
  } catch (cause) {
    const { stderr, message } = cause as Error & { stderr?: string };
    throw new Error((stderr || message).trim().split("\n").slice(-8).join("\n"), { cause });
  }
}

/** sudo may ask for a password only where somebody can type one. */
export function runAsRoot(program: string, args: string[]) {
  if (process.getuid?.() === 0) return run(program, args);
  return run("sudo", [...(process.stdin.isTTY ? [] : ["--non-interactive"]), program, ...args]);
}

export const hasApt = () => existsSync("/etc/debian_version");

let updated = false;

/** One unreachable source fails the update but not the others' packages, so the step that follows is the judge. */
export async function updatePackageLists() {
  if (!updated) await runAsRoot("apt-get", ["update", "-qq"]).catch(() => {});
  updated = true;
}

export async function installPackages(packages: string[]) {
  await updatePackageLists();
  const install = ["install", "-y", "-qq", "--no-install-recommends", "--no-remove", "-o", "DPkg::Lock::Timeout=300"];
  try {
    await runAsRoot("env", ["DEBIAN_FRONTEND=noninteractive", "apt-get", ...install, ...packages]);
  } catch (cause) {
    const names = packages.join(" ");
    throw new DrydockError(
      "unavailable",
      `Could not install ${names}. Run \`sudo apt-get install ${names}\`, then try again.\n${messageOf(cause)}`,
      { cause },
    );
  }
}
