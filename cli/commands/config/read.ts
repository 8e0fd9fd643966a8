import { isObject } from "../../../protocol/is-object.ts";
import { explainConfig, type Setting, showSource, showValue } from "../../config/explain.ts";
import { configSchema, parseKey } from "../../config/keys.ts";
import { exitCodes } from "../../exit.ts";
import { agentHome } from "../../home.ts";
import { printList } from "../../output/list.ts";
import { print, say } from "../../output/print.ts";
import { treeIfAny } from "../../tree/locate.ts";

interface ReadOptions {
  cwd?: string;
  json?: boolean;
  project?: boolean;
}

async function read({ cwd, project }: ReadOptions) {
  const { inForce, settings } = await explainConfig(agentHome(), (await treeIfAny(cwd))?.root);
  return { inForce, settings: project ? settings.filter(({ source }) => source === "project") : settings };
}

function show(settings: Setting[], options: ReadOptions): void {
  const columns = { KEY: ({ key }: Setting) => key, FROM: showSource, VALUE: ({ value }: Setting) => showValue(value) };
  printList(settings, options, columns, "The project sets nothing.");
}

export const list = async (options: ReadOptions) => show((await read(options)).settings, options);

/** One value goes to stdout alone, for scripts. A section is listed. */
export async function get(name: string, options: ReadOptions): Promise<void> {
  const key = parseKey(name);
  const { inForce, settings } = await read(options);
  const found = settings.filter((setting) => `${setting.key}.`.startsWith(`${name}.`));
  const value = options.project
    ? found.find((setting) => setting.key === name)?.value
    : key.reduce<unknown>((section, part) => (isObject(section) ? section[part] : undefined), inForce);
  const isSection = found.some((setting) => setting.key !== name);
  if (isSection || (options.json && found.length > 0)) return show(found, options);

  if (value === undefined || found.length === 0) {
    say(`${name} is not set.`);
    process.exitCode = exitCodes.failed;
  } else print(showValue(value));
  if (found.length > 0) say(`From: ${found.map(showSource).join(", ")}`);
}

export const schema = async () => print(JSON.stringify(configSchema(), null, 2));
