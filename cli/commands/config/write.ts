import { mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { changeSetting } from "../../config/edit.ts";
import { explainConfig, showSource } from "../../config/explain.ts";
import { configSchema } from "../../config/keys.ts";
import { projectConfigPath, readProjectConfig, userConfigPath } from "../../config/load.ts";
import { lineEndOf, saveText, textAt } from "../../config/save.ts";
import { UsageError } from "../../exit.ts";
import { agentHome } from "../../home.ts";
import { say } from "../../output/print.ts";
import { locateTree, treeIfAny } from "../../tree/locate.ts";
import { statOf } from "../../tree/paths.ts";

interface WriteOptions {
  cwd?: string;
  project?: boolean;
}

const SCHEMA_FILE = "config.schema.json";
const POINTER = "# yaml-language-server: $schema=";
const EXAMPLES = {
  user: ["model: openai/gpt-5", "mode: accept-edits"],
  project: ["image: node:24", "setup: npm ci", "check: npm test"],
};

/** The project whose file is to be written, if it is not the user's. */
async function chosenRoot({ project, cwd = "." }: WriteOptions): Promise<string | undefined> {
  if (!project) return undefined;
  const { root } = await locateTree(cwd);
  const folder = dirname(projectConfigPath(root));
  // A cloned repository could lead the write anywhere.
  if (statOf(folder)?.isDirectory() === false)
    throw new UsageError(`${folder} is not a plain folder. Remove it first.`);
  await readProjectConfig(root);
  mkdirSync(folder, { recursive: true });
  return root;
}

/** Run again, it renews the schema and keeps the settings. */
export async function init(options: WriteOptions): Promise<void> {
  const root = await chosenRoot(options);
  const path = root ? projectConfigPath(root) : userConfigPath(agentHome());
  const schema = join(dirname(path), SCHEMA_FILE);
  // So that a link in its place is not followed.
  rmSync(schema, { force: true });
  saveText(schema, `${JSON.stringify(configSchema(), null, 2)}\n`);

  const old = textAt(path);
  const examples = EXAMPLES[root ? "project" : "user"].map((line) => `# ${line}\n`).join("");
  const text = old || `# See every setting with: agent config list\n\n${examples}`;
  const pointer = `${POINTER}./${SCHEMA_FILE}${lineEndOf(text)}`;
  if (!old.includes(POINTER))
    saveText(
      path,
      text.replace(/^\ufeff?/, (mark) => mark + pointer),
    );
  say(`${old ? "Kept the settings in" : "Made"} ${path}. Its schema for editors is ${SCHEMA_FILE}, beside it.`);
}

export async function set(name: string, value: string, options: WriteOptions): Promise<void> {
  const home = agentHome();
  say(`Set ${name} in ${await changeSetting(home, await chosenRoot(options), name, value)}.`);

  const tree = await treeIfAny(options.cwd);
  // A project's broken file is no reason to call the change a failure.
  const { settings } = await explainConfig(home, tree?.root).catch(() => ({ settings: [] }));
  const own = settings.filter(({ key }) => `${key}.`.startsWith(`${name}.`));
  const written = own.filter(({ source }) => source === (options.project ? "project" : "user"));
  const [winner] = own.filter(({ source }) => source !== "default");
  if (written.some(({ ignored }) => ignored)) say("It is ignored until you read the file and run: agent trust grant");
  else if (winner && written.length === 0) say(`Here, the value from the ${showSource(winner)} goes over it.`);
}

export async function unset(name: string, options: WriteOptions): Promise<void> {
  say(`${name} is not set in ${await changeSetting(agentHome(), await chosenRoot(options), name)} now.`);
}
