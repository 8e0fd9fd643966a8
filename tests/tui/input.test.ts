import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { builtFile } from "../../runner/installation.ts";
import { Machine, writeFiles } from "../support/agent.ts";
import { answer, ownMachine, script } from "../support/scenario.ts";
import { count, openUi, READY, RESTORED, userTexts } from "./ui.ts";

const machine = new Machine();
afterAll(() => machine.close());

/** A chat, since nothing here needs a sandbox. */
async function start(env: NodeJS.ProcessEnv = {}, reply = "Heard.") {
  const model = await script(answer(reply), answer("Heard again."));
  const cwd = machine.project({ "src/greeting.js": "", ".gitignore": "greeting.log\n", "greeting.log": "" });
  const ui = openUi(machine, "", { cwd, env: { ...model.env, ...env } });
  await ui.shows(READY);
  await ui.enter("/chat");
  await ui.shows(/chat, no tools|聊天，无工具/);
  return { ui, cwd, sent: () => userTexts(model.requests.at(-1)!) };
}

test("a paste never submits, marked or not, and a long one is folded", async () => {
  const { ui, sent } = await start();
  const long = Array.from({ length: 30 }, (_, line) => `line ${line}`).join("\n");
  ui.paste("one\ntwo\n");
  await ui.shows("❯ one\n  two");
  ui.paste("three\nfour\n", { bracketed: false });
  await ui.shows("❯ one\n  two\n  three\n  four");
  ui.paste(long);
  await ui.shows("[paste #1 +30 lines]");
  ui.keys("C-j", "x");
  await ui.shows(/\n +x\n/);
  ui.keys("Enter");
  await ui.shows("● Heard.");
  expect(sent()).toEqual([`one\ntwo\nthree\nfour\n${long}\nx`]);
});

test("files and commands complete, history outlasts the process, and $EDITOR writes the message", async () => {
  writeFiles(machine.root, { "editor.sh": 'echo " and more" >> "$1"' });
  const { ui, sent } = await start({ EDITOR: `sh ${machine.root}/editor.sh` });
  ui.keys("-l", "See @greet");
  expect(await ui.shows("→ src/greeting.js")).not.toContain("greeting.log");
  ui.keys("Tab");
  await ui.shows("❯ See @src/greeting.js");
  ui.keys("C-g");
  await ui.shows("greeting.js  and more");
  ui.keys("Enter");
  await ui.shows("● Heard.");
  expect(sent()).toEqual(["See @src/greeting.js  and more"]);

  for (const [name, shown] of [
    ["usage", /Output +\d/],
    ["tools", "A chat has no tools"],
    ["config", /model +openai\/scripted \(environment\)/],
    ["status", /Runs on +this machine/],
    ["help", "shift\\+tab +Next"],
    ["nothing", "There is no /nothing"],
  ] as const) {
    await ui.enter(`/${name}`);
    await ui.shows(new RegExp(shown));
  }
  ui.keys("-l", "/ex");
  await ui.shows("→ /exit");
  ui.keys("Enter");
  await ui.shows("exit 0");
  ui.agent("");
  await ui.shows(READY);
  ui.keys("Up", "Up");
  await ui.shows("❯ /nothing");
});

test("Chinese is typed, edited and wrapped by width, and a resize keeps the scrollback and one prompt", async () => {
  const reply = `开头 word ${"这是一个很长的句子，".repeat(8)}结束`;
  const { ui, sent } = await start({ LANG: "zh_CN.UTF-8" }, reply);
  ui.keys("-l", "你好世间");
  ui.keys("BSpace");
  ui.keys("-l", "界");
  await ui.shows("❯ 你好世界");
  expect(ui.tmux("display", "-p", "#{cursor_x}")).toBe("10\n");
  ui.keys("Enter");
  const text = await ui.shows("结束", READY);
  expect(sent()).toEqual(["你好世界"]);
  expect(text).toContain(`● 开头 word ${"这是一个很长的句子，".repeat(3)}这是一个\n  很长的句子，`);

  for (const columns of [50, 160, 80]) {
    ui.tmux("resize-window", "-x", String(columns));
    const resized = await ui.shows(new RegExp(`\n\n─{${columns}}\n❯ .*\n─{${columns}}\n.{${columns - 25},}本地\n*$`));
    expect([
      count(resized, "描述任务"),
      count(resized, "本地\n"),
      count(resized, "Drydock"),
      count(resized, "❯ 你好世界"),
    ]).toEqual([1, 1, 1, 1]);
    expect(resized).toMatch(/结束\n\n─/);
  }
});

test.each(["SIGTERM", "SIGQUIT"])("the terminal is restored by Ctrl-Z, by %s and by leaving", async (signal) => {
  const { ui } = await start({ NO_COLOR: "1" });
  // biome-ignore lint/suspicious/noControlCharactersInRegex: colours are what is looked for
  expect(ui.output.stdout).not.toMatch(/\x1b\[3\dm/);
  ui.keys("-l", "draft");
  ui.keys("C-z");
  await ui.shows("Stopped");
  expect(await ui.modes()).toBe(RESTORED);
  ui.keys("clear; jobs -p > pid; fg", "Enter");
  await ui.shows("❯ draft");

  ui.keys("C-o");
  await ui.shows("Unfolded");
  const cwd = ui.tmux("display", "-p", "#{pane_current_path}").trim();
  process.kill(Number(readFileSync(join(cwd, "pid"), "utf8")), signal);
  await ui.until((text) => !text.includes("Unfolded") && /[$#]\s*$/.test(text));
  expect(await ui.modes()).toBe(RESTORED);

  ui.agent("");
  await ui.shows(READY);
  ui.keys("C-c");
  await ui.shows("again to leave");
  ui.keys("C-c");
  await ui.shows("exit 0");
  expect(await ui.modes()).toBe(RESTORED);
});

test("a first run sets up a model, keeps its key out of the config, and obeys rebound keys", async () => {
  const fresh = ownMachine();
  writeFiles(fresh.home, { "config.yaml": "# Mine\nproviders:\nui:\n  keys: { mode: f2 }\n" });
  const model = await script(answer("Connected."));
  const ui = openUi(fresh, "", { cwd: fresh.project() });
  await ui.shows("Where is your model?");
  ui.keys("Up");
  await ui.shows("❯ Another server");
  ui.keys("Enter");
  for (const [question, reply] of [
    ["Its address", model.url],
    ["Its API key", model.env.OPENAI_API_KEY],
    ["Which model?", "scripted"],
  ]) {
    await ui.shows(question);
    ui.keys(reply, "Enter");
  }
  await ui.shows("Using custom/scripted", READY);
  ui.keys("F2");
  await ui.shows("accept-edits");
  await ui.enter("/chat Hello");
  await ui.shows("● Connected.");
  await ui.enter("/lang zh");
  await ui.shows("描述任务");

  const config = readFileSync(join(fresh.home, "config.yaml"), "utf8");
  expect(config).toMatch(
    /^# Mine\n[\s\S]*api_key_secret: CUSTOM_API_KEY[\s\S]*language: zh[\s\S]*model: custom\/scripted/,
  );
  expect(config + ui.output.stdout).not.toContain(model.env.OPENAI_API_KEY);
});

test("without a terminal, or with a misplaced word, it says what to run", async () => {
  expect(await machine.run([])).toMatchObject({ code: 2, stderr: expect.stringContaining("agent exec") });
  expect((await machine.run(["sesions"])).stderr).toContain("Did you mean sessions?");
  expect((await machine.run(["--auto", "sessions"])).stderr).toContain("A command goes before its options");
  expect((await machine.run(["--remote"])).stderr).toContain("agent login");
});

test("the terminal's own file holds neither zod nor yaml: OUTSIDE_TERMINAL in the build lists what needs them", () => {
  expect(/ZodError|YAMLParseError/.exec(readFileSync(builtFile("cli-tui-command.mjs"), "utf8"))?.[0]).toBeUndefined();
});
