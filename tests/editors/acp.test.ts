import { once } from "node:events";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { unruly, use } from "../mcp/support.ts";
import { Machine } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { answer, bash, call, held, script } from "../support/scenario.ts";
import { approveNewest, openEditor } from "./editor.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const SUM = "// Adds.\nexport const sum = (a, b) => a - b;\n";
const fix = call("edit", { path: "sum.js", old_string: "a - b", new_string: "a + b" });

const machine = new Machine();
afterAll(() => machine.close());

test("an editor drives a whole local session, and another loads it", async () => {
  const model = await script(
    { reasoning: "Plan first.", ...call("todo_write", { todos: [{ text: "Fix the sign", status: "in_progress" }] }) },
    { text: "The sign is wrong.", ...fix },
    bash("echo checked > log.txt"),
    bash("echo hello; touch made.txt"),
    answer("It is fixed."),
    answer("Still here."),
  );
  const cwd = join(machine.root, "linked");
  symlinkSync(machine.project({ "lib/sum.js": SUM }), cwd);
  const [folder, file] = [join(cwd, "lib"), join(cwd, "lib/sum.js")];
  const editor = await openEditor(machine, [], model.env);
  expect(editor.about.agentCapabilities).toMatchObject({ loadSession: true, promptCapabilities: { image: true } });
  const { sessionId, modes } = await editor.start(folder);
  expect(modes?.currentModeId).toBe("default");

  const selection = {
    type: "resource",
    resource: { uri: `${pathToFileURL(file)}#L2`, text: "unsaved ``` text" },
  } as const;
  const turn = editor.prompt(sessionId, "Fix", selection, { type: "image", mimeType: "image/png", data: PIXEL });
  const edit = await editor.nextQuestion();
  const diff = { type: "diff", path: file, oldText: "a - b", newText: "a + b" };
  expect(edit.params.toolCall).toMatchObject({ kind: "edit", locations: [{ path: file, line: 2 }] });
  expect(edit.params.toolCall.content).toContainEqual(diff);
  expect(readFileSync(file, "utf8")).toBe(SUM);
  edit.choose("once");

  const command = await editor.nextQuestion();
  expect(command.params.toolCall.title).toBe("Run echo checked > log.txt");
  await editor.agent.request("session/set_mode", { sessionId, modeId: "auto" });
  command.choose("deny");

  expect(await turn).toEqual({ stopReason: "end_turn" });
  expect(readFileSync(file, "utf8")).toContain("a + b");
  expect(["log.txt", "made.txt"].map((name) => existsSync(join(folder, name)))).toEqual([false, true]);
  const sent = JSON.stringify(model.requests[0].messages.at(-1));
  expect(sent).toContain("Fix `sum.js#L2`\\n\\nsum.js#L2:\\n````\\nunsaved ``` text\\n````");
  expect(sent).toContain(PIXEL);
  expect(editor.textOf("agent_thought_chunk")).toBe("Plan first.");
  expect(editor.textOf("agent_message_chunk")).toBe("The sign is wrong.It is fixed.");
  expect(editor.ofKind("user_message_chunk")).toEqual([]);
  expect(editor.ofKind("plan")[0].entries).toMatchObject([{ content: "Fix the sign", status: "in_progress" }]);
  expect(editor.callAt(1)).toMatchObject({ status: "completed", content: [diff] });
  expect(editor.callAt(2).status).toBe("failed");
  expect(editor.callAt(3).content[0].content.text).toContain("hello");
  expect(await editor.leave()).toEqual({ code: 0, strayLines: [] });

  const later = await openEditor(machine, [], model.env);
  expect((await later.agent.request("session/list", { cwd })).sessions).toMatchObject([{ sessionId }]);
  // The agent runs in the home directory.
  expect((await later.agent.request("session/list", {})).sessions).toContainEqual(
    expect.objectContaining({ sessionId, cwd: folder }),
  );
  expect((await later.agent.request("session/list", { cwd: machine.root })).sessions).toEqual([]);
  await expect(later.load(sessionId, machine.project())).rejects.toThrow("works on another directory");
  await expect(later.load(crypto.randomUUID(), folder)).rejects.toThrow(/not found/i);
  await later.load(sessionId, folder);
  expect(later.textOf("user_message_chunk")).toContain("Fix `sum.js#L2`");
  expect(later.textOf("agent_message_chunk")).toBe("The sign is wrong.It is fixed.");
  expect(later.callAt(1)).toMatchObject({ status: "completed", content: [diff] });
  expect(await later.prompt(sessionId, "Anything else?")).toEqual({ stopReason: "end_turn" });
  expect(later.textOf("agent_message_chunk")).toMatch(/fixed\.Still here\.$/);
});

test("a question outlives its editor, is withdrawn when answered elsewhere, and a cancel keeps the changes", async () => {
  const stuck = held(answer());
  const model = await script(fix, bash("echo hi > a.txt"), stuck.play);
  onTestFinished(stuck.release);
  const cwd = machine.project({ "sum.js": SUM });
  const first = await openEditor(machine, [], model.env);
  const { sessionId } = await first.start(cwd);
  first.prompt(sessionId, "Fix it").catch(() => {});
  await first.nextQuestion();
  expect((await first.leave()).code).toBe(0);

  const editor = await openEditor(machine, [], model.env);
  await editor.load(sessionId, cwd);
  (await editor.nextQuestion()).choose("once");
  const withdrawn = once((await editor.nextQuestion()).signal, "abort");
  await approveNewest(machine);
  await Promise.all([withdrawn, stuck.reached]);

  const turn = editor.prompt(sessionId, "Hurry up");
  await editor.agent.notify("session/cancel", { sessionId });
  expect(await turn).toEqual({ stopReason: "cancelled" });
  expect(readFileSync(join(cwd, "a.txt"), "utf8")).toBe("hi\n");
});

test("a project's command and an editor's MCP server work, and a server with a secret in the clear is left out", async () => {
  const model = await script(use("mcp__u__pid"), answer());
  const editor = await openEditor(machine, ["--auto"], model.env);
  const { sessionId } = await editor.agent.request("session/new", {
    cwd: machine.project({ "unruly.cjs": unruly, ".agent/commands/ask.md": "Ask the server about $ARGUMENTS." }),
    mcpServers: [
      { name: "u", command: "node", args: ["unruly.cjs"], env: [] },
      { name: "keyed", command: "node", args: [], env: [{ name: "API_TOKEN", value: "not-for-the-log" }] },
    ],
  });
  await editor.prompt(sessionId, "/ask itself");
  expect(editor.ofKind("available_commands_update")[0].availableCommands.map(({ name }) => name)).toContain("ask");
  expect(model.requests[0].messages.at(-1)?.content).toContain("Ask the server about itself.");
  expect(editor.callAt(0)).toMatchObject({ title: "u · pid {}", status: "completed" });
  expect(editor.textOf("agent_message_chunk")).toContain('"keyed" was skipped: `env.API_TOKEN` seems to hold a secret');
  expect((await machine.run(["logs", "--json"])).stdout).not.toContain("not-for-the-log");
});

test("mistakes and failures come back as errors that name their cause", async () => {
  const editor = await openEditor(machine, []);
  await expect(editor.start("relative")).rejects.toThrow("must be an absolute path");
  await expect(editor.prompt("none", "Hello")).rejects.toThrow(/not found/i);
  const { sessionId } = await editor.start(machine.project());
  await expect(editor.agent.request("session/set_mode", { sessionId, modeId: "root" })).rejects.toThrow("no mode root");
  await expect(editor.prompt(sessionId, { type: "audio", mimeType: "audio/wav", data: "" })).rejects.toThrow(
    "audio/wav",
  );
  await expect(editor.prompt(sessionId, "Hello")).rejects.toThrow("No model is chosen");
});

test("a server's session asks about a host, and its changes arrive on /pull", async () => {
  const model = await script(fix, bash("curl -sS --noproxy '' http://localhost:9/"), answer());
  const cluster = new Cluster(model.env);
  onTestFinished(() => cluster.close());
  await cluster.serve();
  const [editor] = await Promise.all([
    openEditor(cluster.user, ["--remote", cluster.url, "--auto"]),
    cluster.addRunner(),
  ]);
  const cwd = cluster.user.project({ "sum.js": SUM });
  const { sessionId } = await editor.start(cwd);

  const turn = editor.prompt(sessionId, "Fix it");
  const question = await editor.nextQuestion();
  expect(question.params.toolCall.title).toBe("Connect to localhost:9");
  question.choose("deny");

  expect(await turn).toEqual({ stopReason: "end_turn" });
  expect(editor.callAt(-1)).toMatchObject({ kind: "fetch", status: "failed" });
  expect(readFileSync(join(cwd, "sum.js"), "utf8")).toBe(SUM);
  await editor.prompt(sessionId, "/pull");
  expect(editor.textOf("agent_message_chunk")).toContain("Pulled changes to 1 file.");
  expect(readFileSync(join(cwd, "sum.js"), "utf8")).toContain("a + b");
});
