import { isObject } from "../../protocol/is-object.ts";
import { providersFromEnvironment } from "../models/environment.ts";
import { ADDITIVE, harmlessPart, layer } from "./layers.ts";
import { environmentConfig, readConfig, readProjectConfig, userConfigPath } from "./load.ts";
import { Config } from "./schema.ts";
import { trustOf } from "./trust.ts";

export type Source = "default" | "user" | "project" | "environment";

export interface Setting {
  key: string;
  value: unknown;
  source: Source;
  /** Why a value that a project's file has is not in force. */
  ignored?: "untrusted" | "changed since trusted" | "not a project's setting";
}

/** These are read from the file in AGENT_HOME alone. */
export const isUserOnly = (key: string) => /^(ui|cache|server)(\.|$)/.test(key);

function leavesOf(value: unknown, prefix = ""): [key: string, value: unknown][] {
  if (!isObject(value)) return value === undefined ? [] : [[prefix, value]];
  return Object.entries(value).flatMap(([name, child]) => leavesOf(child, prefix ? `${prefix}.${name}` : name));
}

const flatten = (config: unknown) => new Map(leavesOf(config));

/** What a run in `root` would get, before flags. A list that adds up has an entry for each layer that adds to it. */
export async function explainConfig(home: string, root?: string): Promise<{ inForce: Config; settings: Setting[] }> {
  const user = await readConfig(userConfigPath(home));
  const written = root ? await readProjectConfig(root) : {};
  const trust = root && trustOf(home, root, written);
  const allowed = trust === "trusted" ? written : harmlessPart(written);
  const project: Config = Object.fromEntries(Object.entries(allowed).filter(([key]) => !isUserOnly(key)));
  const { openai } = providersFromEnvironment();
  const layers: [Source, Config][] = [
    [
      process.env.OPENAI_BASE_URL ? "environment" : "default",
      { providers: openai && { openai: { base_url: openai.base_url } } },
    ],
    ["user", user],
    ["project", project],
    ["environment", environmentConfig()],
  ];
  const merged = layers.map(([, config]) => config).reduce(layer);
  // The environment's values are shown as they are. A run says what is wrong with them.
  const { model, image, ...rest } = layer({ mode: "default", limits: {} }, merged);
  const inForce = { ...Config.parse(rest), model, image };

  const [chosen, fromProject] = [flatten(merged), flatten(project)];
  const flattened = layers.map(([source, config]) => ({ source, values: flatten(config) }));
  const settings = leavesOf(inForce).flatMap(([key, value]): Setting[] => {
    if (!chosen.has(key)) return [{ key, value, source: "default" }];
    const givers = flattened.filter(({ values }) => values.has(key));
    const addsUp = Array.isArray(value) && ADDITIVE.has(key.slice(key.lastIndexOf(".") + 1));
    return givers.slice(addsUp ? 0 : -1).map(({ source, values }) => ({ key, value: values.get(key), source }));
  });
  const distrust = trust === "changed" ? "changed since trusted" : "untrusted";
  for (const [key, value] of leavesOf(written)) {
    if (fromProject.has(key)) continue;
    settings.push({ key, value, source: "project", ignored: isUserOnly(key) ? "not a project's setting" : distrust });
  }
  return { inForce, settings: settings.sort((a, b) => a.key.localeCompare(b.key, "en")) };
}

export const showValue = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

export const showSource = ({ source, ignored }: Setting) => (ignored ? `${source} (ignored: ${ignored})` : source);
