import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { sizeLimits } from "../../protocol/limits.ts";
import { presets, sameAddress } from "../../protocol/models/presets.ts";
import { UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";
import { presetAddress } from "../models/environment.ts";
import { sayOnce } from "../output/print.ts";
import { isIgnored, matcher } from "../tree/ignored.ts";
import { type LoadedConfig, readProjectConfig } from "./load.ts";
import { operatorSettings } from "./operator.ts";
import type { Config } from "./schema.ts";
import { trustOf } from "./trust.ts";

function readDotEnv(path: string): NodeJS.Dict<string> {
  const file = statSync(path, { throwIfNoEntry: false });
  if (!file?.isFile() || file.size > sizeLimits.configBytes) return {};
  return { ...parseEnv(new TextDecoder().decode(readFileSync(path))) };
}

/** What keeps a key in the project's `.env` from being used, and the way round it. */
async function obstacle(root: string, { include = [] }: Config, otherAddress?: string): Promise<string | undefined> {
  if (trustOf(agentHome(), root, await readProjectConfig(root)) !== "trusted") {
    return "the project is not trusted. To use it, run: agent trust grant";
  }
  if (otherAddress) return `it belongs to that file's ${otherAddress}, which is never read. Export that variable.`;
  const included = include.length > 0 && (await matcher(include.join("\n"))).ignores(".env");
  if (!included && (await isIgnored(root, ".env"))) return undefined;
  return "the file would be copied into the sandbox. Keep it out of git and out of `include`.";
}

/** What a local run of `model` gets. If the environment lacks its key, a trusted project's `.env` may supply that. */
export async function localSettings(config: LoadedConfig, root: string | undefined, model = config.model) {
  const name = model?.split("/")[0] ?? "";
  const preset = presets.get(name);
  // The operator's image is the one that a session gets when an untrusted repository's is not allowed.
  let settings = operatorSettings({ ...config, image: (config.own ?? config).image });
  if (preset && !preset.key) settings = await (await import("../models/discover.ts")).withDiscovered(settings, model);
  const configured = config.providers?.[name];
  const variable = configured ? configured.api_key_env : preset?.key;
  const endpoint = settings.providers?.[name] ?? presetAddress(name);
  if (!root || !variable || !endpoint || endpoint.api_key) return settings;
  const path = join(root, ".env");
  const addressVariable = name === "openai" ? "OPENAI_BASE_URL" : (preset?.address?.variable ?? "");
  const { [variable]: key, [addressVariable]: address } = readDotEnv(path);
  const api_key = key?.trim();
  if (!api_key) return settings;

  const isHere = (given: string) =>
    [given, given.replace(/\/$/, "") + (preset?.address?.path ?? "")].some((url) =>
      sameAddress(url, endpoint.base_url),
    );
  const why = await obstacle(root, config, !configured && address && !isHere(address) ? addressVariable : undefined);
  if (!why) return { ...settings, providers: { ...settings.providers, [name]: { ...endpoint, api_key } } };
  const message = `${variable} is not set, and the one in ${path} is not used: ${why}`;
  // A server that OPENAI_BASE_URL names may need no key.
  if (configured || name !== "openai" || !process.env.OPENAI_BASE_URL) throw new UsageError(message);
  sayOnce(message);
  return settings;
}
