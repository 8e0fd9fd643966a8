import { readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../protocol/errors.ts";
import { folderOfPack, layouts, ROOT_MARK } from "../../protocol/extension-files.ts";
import type { Reading } from "../../protocol/extensions/read.ts";
import { fillIn } from "../../protocol/extensions/skill-text.ts";
import type { Invocable } from "../../protocol/extensions/skills.ts";
import { shippedSkills } from "../../runner/extensions/shipped-skills.ts";
import { UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";
import { say } from "../output/print.ts";
import { gather } from "./gather.ts";
import { disabledSkills } from "./kept.ts";

/** Gives a command's name and its argument. */
export const SLASH_COMMAND = /^\/([\p{L}\p{N}_][\p{L}\p{N}_.:-]*)(?:\s+(.*))?$/su;

interface Found extends Invocable {
  from: "shipped" | "user" | "project";
  /** Where a skill's files are in the sandbox. */
  folder?: string;
  /** Where its plugin's are. */
  pluginFolder?: string;
}

function foundIn({ definitions, invocables }: Reading, from: Found["from"], root: string): Found[] {
  const { skills, code = [] } = definitions;
  return invocables.map((each) => {
    const plugin = code.find(({ plugin }) => plugin && each.name.startsWith(`${plugin}:`));
    return {
      ...each,
      from,
      path: join(root, each.path),
      folder: each.kind === "skill" && skills ? `${folderOfPack(skills.files)}/${each.name}` : undefined,
      pluginFolder: plugin?.files && folderOfPack(plugin.files),
    };
  });
}

const lastOfEachName = (found: Found[]) => [...new Map(found.map((each) => [each.name, each])).values()];

/** Every skill and Markdown command. Of two with one name, the project's counts. */
export async function findInvocables(root: string | undefined): Promise<{ found: Found[]; problems: string[] }> {
  const disabled = disabledSkills();
  const shipped = shippedSkills().map(
    (skill): Found => ({
      ...skill,
      kind: "skill",
      from: "shipped",
      disabled: disabled.includes(skill.name) || undefined,
    }),
  );
  const user = await gather();
  const project = root === undefined ? undefined : await gather(root);
  const projects = project && root ? foundIn(project, "project", root) : [];
  return {
    found: lastOfEachName([...shipped, ...foundIn(user, "user", agentHome()), ...projects]),
    problems: [...user.problems, ...(project?.problems ?? [])],
  };
}

/** `plugin:name` and `folder:name` also answer to `name`, if that means just one. */
export function named<Named extends { name: string }>(all: Named[], name: string | undefined): Named | undefined {
  const ending = all.filter((each) => each.name.endsWith(`:${name}`));
  return all.find((each) => each.name === name) ?? (ending.length === 1 ? ending[0] : undefined);
}

type Chosen = Found & { text?: string };

/** The runner fetches the repository too late for this, so its one commit is fetched here as well. */
async function chooseWith(repo: string, ref: string | undefined, own: Found[], name: string) {
  const [{ withRepository }, { readPlace }] = await Promise.all([
    import("./origin.ts"),
    import("../../protocol/extensions/read.ts"),
  ]);
  return withRepository(repo, ref, async (tree): Promise<Chosen | undefined> => {
    const reading = await readPlace(tree, layouts.project, { trusted: false, disabled: [] });
    const command = named(lastOfEachName([...own, ...foundIn(reading, "project", "")]), name);
    if (command?.from !== "project") return command;
    const [bytes] = await tree.read(await tree.list([command.path]));
    return { ...command, text: String(bytes), disabled: disabledSkills().includes(command.name) };
  }).catch((error) => {
    say(`The commands of ${repo} cannot be read from this machine: ${messageOf(error)}`);
    return named(own, name);
  });
}

/** The prompt that `/name arguments` stands for. Any other text, such as a path, is given back as it is. */
export async function expandCommand(
  text: string,
  root: () => Promise<string | undefined>,
  { repo, ref }: { repo?: string; ref?: string },
): Promise<string> {
  const [, name, argument = ""] = SLASH_COMMAND.exec(text.trim()) ?? [];
  if (!name || name.startsWith("mcp__")) return text;
  const { found } = await findInvocables(await root());
  const command: Chosen | undefined = repo ? await chooseWith(repo, ref, found, name) : named(found, name);
  if (!command || command.unlisted) return text;
  if (command.disabled)
    throw new UsageError(`The skill ${command.name} is switched off. Run: agent skills enable ${command.name}`);
  const { readMarkdown } = await import("../../protocol/front-matter.ts");
  const { body } = readMarkdown(command.text ?? readFileSync(command.path, "utf8"));
  return fillIn(body.replaceAll(ROOT_MARK, command.pluginFolder ?? ROOT_MARK), argument, command.folder);
}
