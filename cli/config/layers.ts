import { isObject } from "../../protocol/is-object.ts";
import type { ProjectSettings } from "../../protocol/project.ts";
import type { Config } from "./schema.ts";

/** Lists of rules add up, so that a project cannot drop one of the user's denials. Other values are replaced. */
export const ADDITIVE = new Set(["allow", "ask", "deny", "credentials", "registries", "include"]);

function merge(under: Record<string, unknown>, over: Record<string, unknown>): Record<string, unknown> {
  const merged = Object.entries(over).map(([key, value]) => {
    const below = under[key];
    if (isObject(below) && isObject(value)) return [key, merge(below, value)];
    return [
      key,
      ADDITIVE.has(key) && Array.isArray(below) && Array.isArray(value) ? [...below, ...value] : (value ?? below),
    ];
  });
  return { ...under, ...Object.fromEntries(merged) };
}

/** A provider is replaced whole, so that its key never follows a changed address. `image` and `build` replace each other. */
export const layer = (under: Config, over: Config): Config => ({
  ...merge(under, over),
  ...(over.build ? { image: undefined, build: over.build } : over.image && { build: undefined }),
  providers: { ...under.providers, ...over.providers },
  ...(over.web_search && { web_search: over.web_search }),
});

/** The part of a repository's config that can only narrow what a run may do. */
export const restrictionOf = ({ policy }: Config) => ({
  egress: { deny: policy?.egress?.deny },
  permissions: { ask: policy?.permissions?.ask, deny: policy?.permissions?.deny },
});

/** The compiler asks for every key, which the schema cannot list here without slowing the command's start. */
export const projectPart = (config: Config) =>
  ({
    build: config.build,
    setup: config.setup,
    setup_inputs: config.setup_inputs,
    setup_seconds: config.setup_seconds,
    check: config.check,
    language_servers: config.language_servers,
    services: config.services,
  }) satisfies Record<keyof ProjectSettings, unknown>;

/** The settings that are read without trust, but can do more with it. */
export const helpedByTrust = (config: Config) =>
  (["image", "build", "setup", "services"] as const).filter((key) => config[key] !== undefined);

/** What a repository may set without being trusted. */
export const harmlessPart = (config: Config): Config => ({
  ...projectPart(config),
  image: config.image,
  runs_on: config.runs_on,
  github: config.github,
  mode: config.mode === "read-only" ? config.mode : undefined,
  policy: restrictionOf(config),
});

/** The dotted names of the settings in `config` that are not in `part`. */
export function settingsBeyond(config: unknown, part: unknown, prefix = ""): string[] {
  if (part === undefined) return config === undefined ? [] : [prefix];
  if (!isObject(config) || !isObject(part)) return [];
  return Object.entries(config).flatMap(([key, value]) =>
    settingsBeyond(value, part[key], prefix ? `${prefix}.${key}` : key),
  );
}
