import { execFile } from "node:child_process";
import { cpSync, existsSync, lstatSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "../../protocol/errors.ts";
import { GiB } from "../../protocol/limits.ts";
import type { Statement } from "../../protocol/receipt.ts";
import { joinPath } from "../../protocol/resolve-path.ts";
import { loadConfig } from "../config/load.ts";
import { UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";
import { withTemporaryFolder } from "../temporary-folder.ts";
import { isEnvFile } from "../tree/ignored.ts";
import { locateTree } from "../tree/locate.ts";
import { type RepairOptions, type RepairResult, runRepair } from "./run.ts";

type Predicate = Statement["predicate"];
type Options = Pick<RepairOptions, "remote" | "cwd" | "image" | "onEvent">;

async function git(cwd: string, args: string[], input?: Buffer): Promise<string> {
  const running = promisify(execFile)("git", args, { cwd, maxBuffer: GiB });
  running.child.stdin?.on("error", () => {}).end(input);
  return (await running).stdout;
}

/** Rebuilds the base in `copy` from the user's directory: its commit, or else its files without the patch. */
async function copyBase(root: string, copy: string, { commit, uncommitted }: Predicate["base"], patch: Buffer) {
  if (commit && !uncommitted) {
    await git(root, ["clone", "--quiet", "--shared", "--no-checkout", ".", copy]);
    await git(copy, ["-c", "core.autocrlf=false", "checkout", "--quiet", "--detach", commit]);
    return;
  }
  await git(copy, ["init", "--quiet"]);
  const repository = existsSync(join(root, ".git")) ? [] : [`--git-dir=${copy}/.git`, "--work-tree=."];
  const listed = await git(root, [...repository, "ls-files", "-zt", "--cached", "--others", "--exclude-standard"]);
  for (const record of listed.split("\0")) {
    const path = record.slice(2);
    if (record[0] === "?" && isEnvFile(path)) continue;
    if (!path || !lstatSync(join(root, path), { throwIfNoEntry: false })) continue;
    cpSync(join(root, path), join(copy, path), { recursive: true, verbatimSymlinks: true });
  }
  // It fails, and changes nothing, if the directory does not have the patch.
  await git(copy, ["-c", "core.autocrlf=false", "apply", "--reverse"], patch).catch(() => {});
  await git(copy, ["add", "--all", "--force"]);
}

async function prove(predicate: Predicate, patch: Buffer, options: RepairOptions) {
  const { command: check, directory: _directory, ...settings } = predicate.check;
  const { project, service_images, image } = predicate;
  const pinned = Object.entries(project.services ?? {}).map(([name, service]) => [
    name,
    { ...service, image: service_images[service.image] ?? service.image },
  ]);
  const built = { ...project, build: undefined, services: project.services && Object.fromEntries(pinned) };
  const own = await loadConfig(agentHome(), undefined, options);
  const config = { ...own, ...built, own: { ...own.own, ...built } };
  const request = { ...settings, check, patch: patch.toString("base64") };
  return runRepair(request, { ...options, config, image: options.image ?? image });
}

/** Has the patch judged again, with no model, on the receipt's base, image and set-up. The user's directory is only read. */
export async function rerun(predicate: Predicate, patch: Buffer, options: Options): Promise<RepairResult> {
  const { base, check } = predicate;
  // A submodule or a file in LFS makes a fetched tree differ from its commit's, so a repository is fetched again.
  if (base.repository && base.commit && !options.cwd)
    return prove(predicate, patch, { ...options, repo: base.repository, ref: base.commit });

  const { root } = await locateTree(options.cwd ?? ".");
  return withTemporaryFolder("rerun", async (copy) => {
    await copyBase(root, copy, base, patch).catch((error) => {
      const said = messageOf(error).trim().split("\n").at(-1);
      throw new UsageError(`The base cannot be had from ${root} (${said}). Name a checkout that has it with --cwd.`);
    });
    const cwd = join(copy, joinPath("/", check.directory));
    mkdirSync(cwd, { recursive: true });
    return prove(predicate, patch, { ...options, cwd });
  });
}
