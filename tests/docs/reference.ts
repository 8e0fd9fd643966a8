import type { Command, Option } from "commander";
import { configSchema, settingsIn } from "../../cli/config/keys.ts";
import { createProgram } from "../../cli/program.ts";

/** Words such as `<name>` and `*` would otherwise be read as Markdown. */
const prose = (text: string) => text.replace(/(`[^`]*`)|[<*|]/g, (all, code) => code ?? `\\${all}`);
const code = (text: unknown) => `\`${text}\``;

const subcommandsOf = (command: Command) =>
  command
    .createHelp()
    .visibleCommands(command)
    .filter((each) => each.name() !== "help");
const withDescendants = (command: Command): Command[] => [command, ...subcommandsOf(command).flatMap(withDescendants)];
const pathOf = (command: Command): string => `${command.parent ? `${pathOf(command.parent)} ` : ""}${command.name()}`;
const optionsOf = (command: Command) => command.options.filter(({ hidden }) => !hidden);

/** An option that this many commands have, with one meaning, is explained once. */
const SHARED_BY = 4;

export function commandReference(): string {
  const program = createProgram();
  const help = program.createHelp();
  const lineOf = (option: Option) => `${code(option.flags)}: ${prose(help.optionDescription(option))}`;
  const lines = withDescendants(program).flatMap(optionsOf).map(lineOf);
  const uses = (line: string) => lines.filter((other) => other === line).length;
  const shared = new Map<string, string>();
  for (const line of lines.toSorted((one, other) => uses(other) - uses(one))) {
    const [flag] = /--[\w-]+/.exec(line)!;
    if (uses(line) >= SHARED_BY && !shared.has(flag)) shared.set(flag, line);
  }
  const isShared = (option: Option) => shared.get(option.long!) === lineOf(option);

  function entryOf(command: Command): string[] {
    const { registeredArguments: given } = command;
    const usage = given.map((argument) => {
      const name = `${argument.argChoices?.join("|") ?? argument.name()}${argument.variadic ? "..." : ""}`;
      return argument.required ? `<${name}>` : `[${name}]`;
    });
    const options = optionsOf(command);
    const common = options.filter(isShared).map(({ long }) => code(long));
    const head = `- ${code([pathOf(command), ...usage].join(" "))}: ${prose(command.description())}.`;
    return [
      common.length ? `${head} Takes ${common.join(", ")}.` : head,
      ...options.filter((option) => !isShared(option)).map((option) => `  - ${lineOf(option)}`),
    ];
  }

  const groups = [...new Set(subcommandsOf(program).map((command) => command.helpGroup()))];
  const sections = groups.map((group) => {
    const commands = subcommandsOf(program).filter((command) => command.helpGroup() === group);
    const runnable = commands.flatMap(withDescendants).filter((each) => each.options.length || !each.commands.length);
    return `### ${group.replace(":", "")}\n\n${runnable.flatMap(entryOf).join("\n")}\n`;
  });
  const common = [...shared.values()].sort().map((line) => `- ${line}`);
  return [`### Options that commands share\n\n${common.join("\n")}\n`, ...sections].join("\n");
}

const formsOf = (schema: any): any[] => (schema.anyOf ?? schema.oneOf)?.flatMap(formsOf) ?? [schema];
const TYPES = { string: "text", integer: "whole number", number: "number", boolean: "`true`, `false`", object: "map" };

function typeOf(schema: any): string {
  const names = formsOf(schema).map((form) => {
    if (form.enum || "const" in form) return (form.enum ?? [form.const]).map(code).join(", ");
    if (form.type !== "array") return TYPES[form.type] ?? "any";
    const fields = new Set(formsOf(form.items).flatMap(({ properties = {} }) => Object.keys(properties)));
    return `list of ${fields.size ? code(`{${[...fields].join(", ")}}`) : typeOf(form.items)}`;
  });
  return [...new Set(names)].join(" or ");
}

/** `*` stands for a name, and the section above it says what that name is given. */
export const settings = () => [...settingsIn(configSchema())].filter(([key]) => !key.endsWith("*"));

export function configReference(): string {
  const sectionOf = ([key]: [string, unknown]) => key.split(".")[0];
  const sorted = settings().sort((one, other) => sectionOf(one).localeCompare(sectionOf(other), "en"));
  const rows = sorted.map(([key, schema]) => {
    const preset = [schema.default ?? []].flat().filter((value) => typeof value !== "object");
    return `| ${code(key)} | ${typeOf(schema)} | ${preset.map(code).join(", ")} | ${prose(schema.description ?? "")} |\n`;
  });
  return `<!-- biome-ignore format: generated -->\n| Key | Value | Default | Meaning |\n| --- | --- | --- | --- |\n${rows.join("")}`;
}
