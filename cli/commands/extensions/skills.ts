import { posix } from "node:path";
import { messageOf } from "../../../protocol/errors.ts";
import { readMarkdown } from "../../../protocol/front-matter.ts";
import { fittedTo } from "../../../protocol/shorten.ts";
import { UsageError } from "../../exit.ts";
import { findInvocables, named } from "../../extensions/commands.ts";
import {
  type AddOptions,
  describeOrigin,
  folderOn,
  type Installation,
  install,
  nameOfOrigin,
  shelfOf,
  topOf,
  uninstall,
  type Where,
} from "../../extensions/install.ts";
import { switchSkill } from "../../extensions/kept.ts";
import { withOrigin } from "../../extensions/origin.ts";
import { rootIfAny } from "../../extensions/root.ts";
import { printList } from "../../output/list.ts";
import { print, say } from "../../output/print.ts";

export async function list(options: { cwd: string; json?: boolean }): Promise<void> {
  const { found, problems } = await findInvocables(await rootIfAny(options.cwd));
  const rows = found.map(({ name, kind, from, disabled = false, description, path }) => ({
    name,
    kind,
    from,
    enabled: !disabled,
    description,
    path,
  }));
  printList(rows, options, {
    NAME: ({ name }) => name,
    KIND: ({ kind, enabled }) => (enabled ? kind : `${kind} (off)`),
    FROM: ({ from }) => from,
    DESCRIPTION: ({ description }) => fittedTo(description, 70),
  });
  for (const problem of problems) say(problem);
}

export async function add(given: string, options: AddOptions): Promise<void> {
  const shelf = await shelfOf("skills", options);
  await withOrigin(given, options.ref, async (source, origin) => {
    const all = await source.list([topOf(options.path)]);
    const mains = all.filter(({ path }) => /(^|\/)skill\.md$/i.test(path));
    const holds = (top: string, path: string) => top === "." || path.startsWith(`${top}/`);
    // A skill's own examples may hold a SKILL.md.
    const outermost = mains.filter(
      (main) => !mains.some((other) => other !== main && holds(posix.dirname(other.path), main.path)),
    );
    const texts = await source.read(outermost);
    const skills = outermost.flatMap(({ path }, index): Installation[] => {
      const top = posix.dirname(path);
      try {
        const { name } = readMarkdown(String(texts[index])).fields;
        const own = typeof name === "string" && !/[\s:/]/.test(name) ? name : nameOfOrigin(origin, top);
        return [{ target: folderOn(shelf, own), top, entries: all.filter((entry) => holds(top, entry.path)) }];
      } catch (error) {
        say(`${source.show(path)} was skipped: ${messageOf(error)}`);
        return [];
      }
    });
    if (skills.length === 0) throw new UsageError(`${given} has no skill. A skill is a folder with a SKILL.md in it.`);
    await install(source, origin, skills, options.force);
    for (const { target } of skills) print(`Installed ${target}`);
    print(`From ${describeOrigin(origin)}`);
  });
}

export async function remove(name: string, options: Where): Promise<void> {
  print(`Removed ${uninstall(await shelfOf("skills", options), name)}`);
}

const switchTo =
  (isOn: boolean) =>
  async (name: string, { cwd }: Where): Promise<void> => {
    const skills = (await findInvocables(await rootIfAny(cwd))).found.filter(({ kind }) => kind === "skill");
    const skill = named(skills, name);
    if (!skill) throw new UsageError(`There is no skill named ${name}. List them with: agent skills`);
    switchSkill(skill.name, isOn);
    print(`${skill.name} is ${isOn ? "on" : "off"}.`);
  };

export const enable = switchTo(true);
export const disable = switchTo(false);
