import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Machine, writeFiles } from "../support/agent.ts";
import type { ScriptedTurn } from "../support/model.ts";
import { answer, bash, call, held, script } from "../support/scenario.ts";
import { ARMED, count, openUi, READY, userTexts } from "./ui.ts";

const machine = new Machine();
machine.configure({
  policy: { permissions: { deny: [{ command: "mkdir" }] } },
  prices: { "openai/scripted": { input: 100, output: 100 } },
  context_tokens: { "openai/scripted": 20_000 },
});
afterAll(() => machine.close());

async function start(words: string, ...turns: ScriptedTurn[]) {
  const model = await script(...turns);
  const cwd = machine.project({ "greet.js": "export const greeting = 'hello';\n" });
  const ui = openUi(machine, words, { cwd, env: model.env });
  await ui.shows(READY);
  return { model, cwd, ui, read: (name: string) => readFileSync(join(cwd, name), "utf8") };
}

const edit = call("edit", { path: "greet.js", old_string: "'hello'", new_string: "'hi'" });

test("a turn shows its plan, its calls and its answer; its change can be shown, undone and forked", async () => {
  const { ui, read } = await start(
    "--auto",
    call("todo_write", { todos: [{ text: "Shorten it", status: "done" }] }),
    bash("seq 101 130; printf '\\033[?1049h\\033]0;title\\007'"),
    edit,
    answer("It is **short** now:\n\n```js\nconst word = 'hi';\n```"),
  );
  await ui.enter("Shorten the greeting");
  const text = await ui.shows("Changed 1 file: greet.js", READY);
  expect(text).toContain(
    "✓ Edit greet.js  +1 -1\n  │ - 'hello'\n  │ + 'hi'\n\n● It is short now:\n\n    const word = 'hi';",
  );
  expect(text).toContain("✓ Shorten it");
  expect(text).toMatch(/openai\/scripted · \d+% of 20k · cost \d\.\d+ · local/);
  expect(ui.all("-e")).toContain("\x1b[35mconst");
  expect(text).toContain("│ 130\n  │ \\u001b[?1049h\\u001b]0;title\\u0007");
  expect(text).not.toContain("│ 110");

  ui.keys("C-o");
  await ui.shows("Unfolded");
  ui.keys("PageUp");
  await ui.shows("│ 110");
  ui.keys("q");
  expect(await ui.shows(READY)).toBe(text);

  await expect.poll(() => read("greet.js"), { timeout: 20_000 }).toContain("'hi'");
  await ui.enter("/diff");
  await ui.shows("+ export const greeting = 'hi';");
  await ui.enter("/undo");
  await ui.shows("The files are back at step 0.");
  await expect.poll(() => read("greet.js"), { timeout: 20_000 }).toContain("'hello'");
  await ui.enter("/fork 3");
  await ui.shows(/Forked from \w+ at step 3/, "A fork keeps its own files");
});

test("Enter steers a run, and Esc interrupts a command whose output is live", async () => {
  const first = held(bash("true"));
  const { ui, model } = await start(
    "--auto",
    first.play,
    bash("echo tick$((1+1)); sleep 600"),
    answer("Stopped early."),
  );
  await ui.enter("Start");
  await first.reached;
  await ui.enter("Use tabs");
  await ui.shows(/❯ Use tabs\n\n. (Thinking|Working)/);
  await expect.poll(async () => (await machine.run(["logs"])).stdout, { timeout: 20_000 }).toContain("Use tabs");
  first.release();
  await ui.shows("│ tick2");
  expect(userTexts(model.requests[1])).toEqual(["Start", "Use tabs"]);

  ui.keys("Escape");
  await ui.shows("■ Interrupted", READY);
  await ui.enter("Go on");
  expect(count(await ui.shows("● Stopped early.", READY), "❯ Use tabs")).toBe(1);
});

test("a card shows the exact call, rings, leaves a half-typed message alone, and the mode changes mid-run", async () => {
  const [first, third] = [
    held(bash("touch one \\\n  two")),
    held(call("write", { path: "new.txt", content: "new\n" })),
  ];
  const { ui, model, cwd, read } = await start("", first.play, edit, third.play, answer());
  await ui.enter("Change things");
  await first.reached;
  ui.keys("-l", "and ");
  await ui.shows("❯ and");
  first.release();
  await ui.shows("Run this command?", /│ touch one \\ +│\n│ {3}two +│/);
  // The copy of the output can lag behind the screen.
  await expect.poll(() => ui.output.stdout).toContain("\x07");
  ui.keys("-l", "1");
  await ui.shows("❯ and 1");
  ui.keys("C-c");
  await ui.shows(ARMED);
  ui.keys("4");

  await ui.shows("Make this change?", /│ - 'hello' +│\n│ \+ 'hi' +│/, ARMED);
  ui.keys("Enter");
  await third.reached;
  ui.keys("BTab");
  await ui.shows("The mode is now accept-edits");
  third.release();
  await ui.shows("Changed 2 files", READY);
  ui.keys("C-d");
  await ui.shows("exit 0");
  expect(model.toolResults()[0]).toContain("did not approve");
  expect([existsSync(join(cwd, "one")), read("new.txt")]).toEqual([false, "new\n"]);
});

test("the model sees a !command and an image afterwards, and --continue and --resume go on", async () => {
  const { ui, model, cwd, read } = await start("", answer("A red dot."), answer("Still here."));
  await ui.enter("!echo made > out.txt; echo sum$((2+3))");
  await ui.shows("│ sum5", "Changed 1 file: out.txt", READY);
  await ui.enter("!mkdir out");
  await ui.shows("Refused by policy", READY);
  expect(model.requests).toEqual([]);

  writeFiles(machine.root, { "a dot.png": "picture" });
  ui.paste(join(machine.root, "a\\ dot.png"));
  await ui.shows('@"');
  ui.keys("Enter");
  await ui.shows("images attached: 1", "● A red dot.", READY);
  const [command, , picture] = userTexts(model.requests[0]);
  expect(command).toMatch(/<command>echo made.*<\/command>\n<output>\nsum5/);
  expect(picture[1].image_url.url).toBe(`data:image/png;base64,${btoa("picture")}`);
  expect(read("out.txt")).toBe("made\n");

  await ui.enter("/exit");
  const id = /agent --resume (\w+)/.exec(await ui.shows("exit 0"))![1];
  const again = openUi(machine, "--continue", { cwd, env: model.env });
  await again.shows("│ sum5", "● A red dot.", READY);
  await again.enter("Again");
  await again.shows("● Still here.");
  await openUi(machine, `--resume ${id}`, { cwd, env: model.env }).shows("● A red dot.", "● Still here.");
  await openUi(machine, `--resume ${id}`, { cwd: machine.project(), env: model.env }).shows("another", "exit 2");

  const listing = openUi(machine, "--resume", { cwd, env: model.env });
  await listing.shows("Resume which session?");
  listing.keys("C-d");
  await listing.shows("exit 0");
});

test("/chat and agent ask offer no tools and start no sandbox", async () => {
  const { ui, model } = await start("", answer("Four."), bash("ls"), answer("Six."));
  await ui.enter("/chat 2+2?");
  await ui.shows("● Four.", "chat, no tools", READY);
  await ui.enter("3+3?");
  await ui.shows("● Six.");
  expect(model.toolResults()).toEqual(["There are no tools in this conversation. Answer in words."]);

  const asked = await machine.run(["ask", "--json", "2+2?"], { env: model.env });
  expect(asked.events.map(({ type }) => type).filter((type) => type !== "text_delta")).toEqual([
    "prompt",
    "run_started",
    "assistant_message",
    "run_finished",
    "result",
  ]);
  expect(asked.result.final_text).toBe("Four.");
  expect(model.requests.map(({ tools }) => tools)).toEqual([undefined, undefined, undefined, undefined]);
});

test("plain mode writes no escape sequence, and takes approvals as words", async () => {
  const model = await script(bash("touch made"), answer("It is **made**."));
  const ui = openUi(machine, "--plain", { cwd: machine.project(), env: model.env });
  await ui.shows("Type a message");
  ui.keys("Make it", "Enter");
  await ui.shows("Run this command?\ntouch made\n", "Answer yes");
  ui.keys("yes", "Enter");
  await ui.shows("Done: Run touch made", "Agent: It is **made**.", /Changed 1 file[\s\S]*Ready\./);
  ui.keys("C-d");
  await ui.shows("exit 0");
  expect(ui.output.stdout).not.toContain("\x1b");
});

test("--demo needs no key", async () => {
  const ui = openUi(machine, "--demo --auto", { env: { TMPDIR: machine.root } });
  await ui.shows("SCRIPTED DEMO", "✗ Run node --test", "● split() now hands out", "Changed 1 file: split.js");
});
