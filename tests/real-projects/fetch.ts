import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { debianSources } from "../../runner/images/debian-base.ts";
import { shippedFile } from "../../runner/installation.ts";

export const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"], maxBuffer: 64 << 20 });

/** A folder in .cache/, filled on first use. */
export async function cached(name: string, fill: (folder: string) => unknown): Promise<string> {
  const folder = shippedFile(".cache/real-projects", name);
  if (existsSync(folder)) return folder;
  console.error(`Fetching ${name}`);
  const draft = `${folder}.draft`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true });
  await fill(draft);
  renameSync(draft, folder);
  return folder;
}

const aptOptions = (state: string) =>
  Object.entries({
    "Dir::Etc::sourcelist": join(state, "sources.list"),
    "Dir::Etc::sourceparts": "-",
    "Dir::State::lists": join(state, "lists"),
    "Dir::State::status": join(state, "status"),
    "Dir::Cache": state,
    "Debug::NoLocking": "1",
  }).flatMap(([name, value]) => ["-o", `${name}=${value}`]);

/** apt-get with lists of its own, to which nothing is installed. It changes nothing on the host. */
async function apt(cwd: string, ...args: string[]) {
  const state = await cached("apt", async (folder) => {
    const sources = (await debianSources()).flatMap((line) => [line, line.replace("deb", "deb-src")]);
    writeFileSync(join(folder, "sources.list"), `${sources.join("\n")}\n`);
    writeFileSync(join(folder, "status"), "");
    mkdirSync(join(folder, "lists/partial"), { recursive: true });
    run(folder, "apt-get", ...aptOptions(folder), "update");
  });
  return run(cwd, "apt-get", ...aptOptions(state), ...args);
}

const namesIn = (folder: string, pattern: RegExp) =>
  readdirSync(folder)
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name));

/** The authors' own archive of a Debian source package, without Debian's patches. */
export async function debianSource(name: string): Promise<string> {
  const folder = await cached(name, (draft) => apt(draft, "source", "--download-only", name));
  return namesIn(folder, /\.orig\.tar\.\w+$/)[0];
}

export async function npmSource(spec: string): Promise<string> {
  return namesIn(await cached(spec, (draft) => run(draft, "npm", "pack", spec)), /\.tgz$/)[0];
}

export const unpack = (archive: string, into: string) =>
  run(into, "tar", "--extract", "--strip-components=1", "--no-same-owner", "--file", archive);

/** The files of these packages, and of those among their dependencies whose names match. */
export const debianFiles = (name: string, packages: string[], wanted: RegExp) =>
  cached(name, async (draft) => {
    const plan = await apt(draft, "install", "--simulate", "--no-install-recommends", ...packages);
    const needed = [...plan.matchAll(/^Inst (\S+)/gm)].map(([, each]) => each).filter((each) => wanted.test(each));
    await apt(draft, "download", ...needed);
    for (const deb of namesIn(draft, /\.deb$/)) run(draft, "dpkg-deb", "--extract", deb, ".");
  });
