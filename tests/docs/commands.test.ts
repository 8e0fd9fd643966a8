import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Command } from "../support/agent.ts";
import { examples, notRun, type Setting, settings } from "./settings.ts";
import { commandsIn, pages, read } from "./shown.ts";
import { startStage } from "./stage.ts";

const matches = (command: string, key: string) => `${command}$`.startsWith(key);

/** The entry with the longest key that fits. */
function entryFor<Value>(command: string, entries: Record<string, Value> = {}): Value | undefined {
  const [key] = Object.keys(entries)
    .filter((each) => matches(command, each))
    .sort((one, other) => other.length - one.length);
  return entries[key];
}

const shown = Object.fromEntries(pages.map((page) => [page, commandsIn(read(page))]));
const toRun = (page: string) => shown[page].filter((command) => !entryFor(command, notRun[page]));

function filled(command: string, { fill, after = "" }: Setting): string {
  let line = command.replace(/(?<= )(URL|SESSION|ID|NAME|PARENT|FORK)\b/g, "$$$1");
  // Inside single quotes, the shell would not fill in a variable.
  const quote = /'[^']*https:/.test(line) ? "'" : "";
  for (const [example, value] of Object.entries(examples)) line = line.replaceAll(example, () => quote + value + quote);
  for (const [example, value] of Object.entries(fill ?? {})) line = line.replace(example, () => value);
  return `${line} ${after}`;
}

let stage: Awaited<ReturnType<typeof startStage>>;
beforeAll(async () => {
  stage = await startStage();
});
afterAll(() => stage.close());

test("each setting and each reason belongs to a command that is still shown", () => {
  for (const [page, entries] of [...Object.entries(settings), ...Object.entries(notRun)]) {
    const unused = Object.keys(entries).filter((key) => !shown[page].some((command) => matches(command, key)));
    expect(unused, page).toEqual([]);
  }
});

const withCommands = pages.filter((page) => toRun(page).length);

test.each(withCommands)("the commands of %s work, in their order", { timeout: 300_000 }, async (page) => {
  const cwd = stage.reset();
  // Each command has a shell of its own, which takes over the variables of the one before.
  const env = { ...stage.env, STATE: `${cwd}.variables` };
  const start = (script: string) => {
    const shell = `set -aeuo pipefail; touch "$STATE"; . "$STATE"; trap 'export -p >"$STATE"' EXIT\n${script}`;
    const command = new Command(["bash", "-c", shell], { cwd, env });
    onTestFinished(async () => void (await command.stop()));
    return command;
  };
  const run = async (script: string, expected = 0) => {
    const { code, stdout, stderr } = await start(script).done();
    expect(code, `${script}\n${stdout}${stderr}`).toBe(expected);
  };

  for (const command of toRun(page)) {
    const setting = entryFor(command, settings[page]);
    const { before, input, code, until, offline } = setting ?? {};
    const line = filled(command, setting ?? {});
    const advice = `Give this a setting, or the reason that it cannot run, in tests/docs/settings.ts: ${command}`;
    expect(Boolean(setting) || /^(export |curl |(.*[|(] ?)?agent )/.test(line), advice).toBe(true);
    expect(offline || !line.includes("://"), advice).toBe(true);

    if (before) await run(before);
    if (!until) await run(input ? `${line} <<<"${input}"` : line, code);
    else {
      const { groups = {} } = await start(`exec env ${line}`).printed(until);
      for (const [name, value] of Object.entries(groups)) await run(`${name}='${value}'`);
    }
  }
});
