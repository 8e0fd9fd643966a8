import { lstatSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { sizeLimits } from "../../protocol/limits.ts";
import { UsageError } from "../exit.ts";
import { say } from "../output/print.ts";
import { harmlessPart, helpedByTrust, layer, settingsBeyond } from "./layers.ts";
import { remembered } from "./remembered.ts";
import type { Config } from "./schema.ts";
import { trustOf } from "./trust.ts";

export const userConfigPath = (home: string) => join(home, "config.yaml");
export const projectConfigPath = (root: string) => join(root, ".agent", "config.yaml");

export async function readConfig(path: string): Promise<Config> {
  const file = statSync(path, { throwIfNoEntry: false });
  if (!file) return {};
  if (!file.isFile() || file.size > sizeLimits.configBytes) {
    throw new UsageError(`${path} must be a plain file of at most 256 KiB. Shorten or remove it.`);
  }
  const text = readFileSync(path, "utf8");
  return remembered(path, text, async () => (await import("./parse.ts")).parseConfig(text, path));
}

/** A cloned repository could link its config to any file of the user's, and an error would quote that file. */
export async function readProjectConfig(root: string): Promise<Config> {
  const path = projectConfigPath(root);
  const folder = lstatSync(dirname(path), { throwIfNoEntry: false });
  if (!folder || folder.isFile()) return {};
  const file = lstatSync(path, { throwIfNoEntry: false });
  if (file && (file.isSymbolicLink() || folder.isSymbolicLink())) {
    throw new UsageError(`${path} is reached through a symlink, so it was not read. Put the file itself there.`);
  }
  return readConfig(path);
}

/** As much of a project's config as its trust allows. */
async function projectConfig(home: string, root: string, remote: string | undefined) {
  const path = projectConfigPath(root);
  const config = await readProjectConfig(root);
  const harmless = harmlessPart(config);
  // Trust on this machine has no say over what a server decides.
  const beyond = settingsBeyond(config, harmless).filter(
    (name) => !(remote && /^(policy|providers|sandbox)\b/.test(name)),
  );
  if (!beyond.length && !helpedByTrust(config).length) return { config: harmless, trusted: false };

  const trust = trustOf(home, root, config);
  if (trust === "trusted") return { config, trusted: true };
  if (!beyond.length) return { config: harmless, trusted: false };
  const why = trust === "changed" ? "has changed since you trusted it" : "is not trusted";
  say(`${path} ${why}, so these settings are ignored: ${beyond.join(", ")}. Read it, then run: agent trust grant`);
  return { config: harmless, trusted: false };
}

export function environmentConfig(): Config {
  const { AGENT_MODEL, AGENT_IMAGE } = process.env;
  return { model: AGENT_MODEL || undefined, image: AGENT_IMAGE || undefined };
}

/** `own` is what would be left without the settings of an untrusted repository. */
export type LoadedConfig = Config & { own?: Config };

/** The user's config, then the project's, then the environment's. Flags go over the result. */
export async function loadConfig(
  home: string,
  root?: string,
  { remote }: { remote?: string } = {},
): Promise<LoadedConfig> {
  const user = await readConfig(userConfigPath(home));
  const project = root ? await projectConfig(home, root, remote) : undefined;
  const over = (config: Config = {}) => layer(layer(user, config), environmentConfig());
  return { ...over(project?.config), own: over(project?.trusted ? project.config : {}) };
}
