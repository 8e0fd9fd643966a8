import { readFileSync, statSync } from "node:fs";
import type { z } from "zod";
import { MiB } from "../../protocol/limits.ts";
import { namedIn, providerOf } from "../../protocol/models/names.ts";
import type { OperatorSettings } from "../../protocol/operator.ts";
import { UsageError } from "../exit.ts";
import { providersFromEnvironment } from "../models/environment.ts";
import type { Config } from "./schema.ts";

type Operator = z.input<typeof OperatorSettings>;

/** The schema could list these, but loading it would slow the command's start. */
const AS_WRITTEN = [
  "model",
  "small_model",
  "fallback_model",
  "embedding_model",
  "models",
  "system_prompt",
  "image",
  "prices",
  "context_tokens",
  "policy",
  "sandbox",
  "sleep_after_seconds",
] satisfies (keyof Config & keyof Operator)[];

/** Sandboxes get what this gives, so a key in the same file is left behind. */
export function certificatesIn(path: string): string | undefined {
  const file = statSync(path, { throwIfNoEntry: false });
  const text = file?.isFile() && file.size <= MiB ? readFileSync(path, "utf8") : "";
  const certificates = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  return certificates ? `${certificates.join("\n")}\n` : undefined;
}

function readAuthorities(path: string): string {
  const certificates = certificatesIn(path);
  if (certificates) return certificates;
  throw new UsageError(`ca_file names ${path}, which is not a file of PEM certificates of at most 1 MiB. Correct it.`);
}

function withSearchKey({ api_key_env, ...search }: NonNullable<Config["web_search"]>) {
  return {
    ...search,
    api_key: process.env[api_key_env ?? `${search.provider.toUpperCase()}_API_KEY`]?.trim() || undefined,
  };
}

/** What jobs run under, with each provider's key read from the environment. */
export function operatorSettings(config: Config): Operator {
  const { ca_file, web_search, providers = {} } = config;
  const configured = Object.entries(providers).map(([name, { api_key_env, ...endpoint }]) => [
    name,
    { ...endpoint, api_key: (api_key_env && process.env[api_key_env]?.trim()) || undefined },
  ]);
  return {
    ...Object.fromEntries(AS_WRITTEN.map((key) => [key, config[key]])),
    ca: ca_file && readAuthorities(ca_file),
    web_search: web_search && withSearchKey(web_search),
    providers: { ...providersFromEnvironment(), ...Object.fromEntries(configured) },
  };
}

/** A key that happens to be in a server's environment is not for every user to spend: the config must name its provider. */
export function sharedSettings(config: Config): Operator {
  const settings = operatorSettings(config);
  const models = [config.model ?? [], namedIn(config), Object.keys({ ...config.prices, ...config.context_tokens })];
  const named = new Set(["openai", ...Object.keys(config.providers ?? {}), ...models.flat().map(providerOf)]);
  const providers = Object.entries(settings.providers ?? {}).filter(([name]) => named.has(name));
  return { ...settings, providers: Object.fromEntries(providers) };
}
