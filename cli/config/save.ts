import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { isMap, parseDocument, stringify } from "yaml";
import { parseConfig } from "./parse.ts";
import type { Config } from "./schema.ts";

const withoutEmpty = (_key: string, value: unknown) => (JSON.stringify(value) === "{}" ? undefined : value);

export const configText = (config: Config) => stringify(config, withoutEmpty).trimEnd();

/** Changes settings in a config file and keeps its comments. Nothing is written unless the result can be used. */
export function saveSettings(path: string, settings: [key: string[], value: unknown][]): void {
  const document = parseDocument(existsSync(path) ? readFileSync(path, "utf8") : "");
  for (const [key, value] of settings) {
    const parent = key.slice(0, -1);
    if (parent.length && !isMap(document.getIn(parent))) document.setIn(parent, document.createNode({}));
    document.setIn(key, value);
  }
  const text = String(document);
  parseConfig(text, path);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, text);
}
