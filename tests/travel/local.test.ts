import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { ask } from "../../cli/local/control.ts";
import { localPaths } from "../../cli/local/paths.ts";
import { readState } from "../../cli/local/state.ts";
import { git, Machine, writeFiles } from "../support/agent.ts";
import { answer, bash, call, held, ofType, script } from "../support/scenario.ts";
import { filesIn, numbered, patched } from "./files.ts";

const machine = new Machine();
afterAll(() => machine.close());

const inProject =
  (cwd: string, env: NodeJS.ProcessEnv) =>
  (...args: string[]) =>
    machine.run(args, { cwd, env });

test("two prompts with the user's edits around them: list, name, diff, undo and redo", async () => {
  const start = { "a.txt": numbered(), "b.txt": numbered(), "gone.txt": "gone\n" };
  const cwd = machine.project(start);
  const model = await script(
    bash("sed -i 's/line 1/first/' a.txt; rm gone.txt"),
    call("read", { path: "a.txt" }),
    answer(),
    bash("sed -i 's/line 5/second/' a.txt b.txt; echo new > new.txt"),
    answer(),
    answer(),
  );
  const agent = inProject(cwd, model.env);
  const id = (await agent("exec", "--auto", "--json", "One.")).result.session_id;
  writeFiles(cwd, {
    "a.txt": numbered({ 1: "first", 3: "mine" }),
    "b.txt": numbered({ 3: "mine" }),
    "own.txt": "own\n",
  });
  await agent("exec", "--auto", "--session", id, "Two.");

  await agent("checkpoints", id, "--name", "early", "--at", "1");
  const { events: steps } = await agent("checkpoints", "--json");
  expect(steps.map(({ step, call, files, names, current }) => [step, call?.name, files, names, current])).toEqual([
    [0, undefined, 0, [], false],
    [1, "bash", 2, ["early"], false],
    [2, "read", 0, [], false],
    [3, "bash", 3, [], true],
  ]);
  const first = { "a.txt": numbered({ 1: "first" }), "b.txt": numbered() };
  expect(patched(machine, start, (await agent("diff", "--at", "early")).stdout)).toEqual(first);
  expect(patched(machine, start, (await agent("diff")).stdout)).toEqual({
    "a.txt": numbered({ 1: "first", 5: "second" }),
    "b.txt": numbered({ 5: "second" }),
    "new.txt": "new\n",
  });

  writeFiles(cwd, { "a.txt": numbered({ 1: "first", 3: "mine", 5: "second", 9: "later" }) });
  git(cwd, "add", "own.txt");
  const repository = () => [readFileSync(join(cwd, ".git/index")), git(cwd, "for-each-ref")];
  const [whole, untouched] = [filesIn(cwd), repository()];
  const mine = { "b.txt": numbered({ 3: "mine" }), "own.txt": "own\n" };
  const afterOne = { ...mine, "a.txt": numbered({ 1: "first", 3: "mine", 9: "later" }) };
  const afterBoth = { ...mine, "a.txt": numbered({ 3: "mine", 9: "later" }), "gone.txt": "gone\n" };

  expect(await agent("undo")).toMatchObject({ code: 0, stderr: expect.stringContaining("Merged with your own edits") });
  expect(filesIn(cwd)).toEqual(afterOne);
  expect(patched(machine, start, (await agent("diff")).stdout)).toEqual(first);
  await agent("undo");
  expect(filesIn(cwd)).toEqual(afterBoth);
  expect(await agent("undo")).toMatchObject({ code: 1, stderr: expect.stringContaining("nothing to undo") });
  await agent("undo", "--redo");
  expect(filesIn(cwd)).toEqual(afterOne);
  await agent("undo", "--redo");
  expect(filesIn(cwd)).toEqual(whole);
  await agent("undo", "--to", "0");
  expect(filesIn(cwd)).toEqual(afterBoth);
  expect(repository()).toEqual(untouched);

  await agent("exec", "--session", id, "Three.");
  expect(model.requests.at(-1)?.messages.at(-2)?.content).toContain("at the start of this conversation");
  expect(filesIn(cwd)).toEqual(afterBoth);
});

test("with no git, undo restores modes, links and binary files, and says what conflicts", async () => {
  const cwd = machine.project(
    { "a.txt": numbered(), "run.sh": "true\n", "a/b.bin": Buffer.of(0, 1, 255) },
    { commit: false },
  );
  const before = filesIn(cwd);
  const model = await script(
    bash("sed -i 's/line 1/agent/' a.txt; chmod +x run.sh; rm -r a; ln -s run.sh a; echo made > made.txt"),
    answer(),
  );
  const agent = inProject(cwd, model.env);
  await agent("exec", "--auto", "Change things.");
  writeFiles(cwd, { "a.txt": numbered({ 1: "mine" }), "made.txt": "mine\n" });

  expect(await machine.run(["undo"], { cwd: machine.project() })).toMatchObject({ code: 2 });
  const { code, stderr } = await agent("undo");
  expect(code).toBe(1);
  expect(stderr).toMatch(/In conflict with your own edits:\n.*made\.txt.*\n.*a\.txt/);
  expect(filesIn(cwd)).toEqual({ ...before, "made.txt": "mine\n", "a.txt": expect.stringContaining("yours\nmine\n") });
});

test("a fork starts within a model turn, and its files stay out of the directory", async () => {
  const start = { "log.txt": "0\n" };
  const cwd = machine.project(start);
  const append = (line: string) => bash(`echo ${line} >> log.txt; cat log.txt`);
  const agent = inProject(cwd, (await script({ calls: [...append("1").calls, ...append("2").calls] }, answer())).env);
  const parent = (await agent("exec", "--auto", "--json", "Count.")).result;

  const model = await script(answer(), append("other"), answer(), append("more"), answer());
  const inFork = inProject(cwd, model.env);
  const { result } = await inFork("fork", parent.session_id, "--at", "1", "--auto", "--json", "Do otherwise.");
  expect(model.requests[0].messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool", "user"]);
  const { events: sessions } = await agent("sessions", "--json");
  expect(sessions[0]).toMatchObject({ forked_from: parent.session_id, usage: result.usage });
  expect(sessions[0].image_digest).toBe(sessions[1].image_digest);

  await inFork("exec", "--auto", "--session", result.session_id, "Go on.");
  expect(model.toolResults().at(-1)).toBe("0\n1\nother\nmore\n");
  await inFork("undo");
  expect(patched(machine, start, (await agent("diff")).stdout)).toEqual({ "log.txt": "0\n1\nother\n" });
  expect(filesIn(cwd)).toEqual({ "log.txt": "0\n1\n2\n" });

  const fresh = await script(bash("cat log.txt"), answer());
  await inProject(cwd, fresh.env)("fork", result.session_id, "--at", "0", "--auto", "Anew.");
  expect(fresh.requests[0].messages.slice(1)).toEqual([{ role: "user", content: "Anew." }]);
  expect(fresh.toolResults()).toEqual(["0\n"]);
});

test("a running session can be read but not undone, and a takeover keeps the user's edit", async () => {
  const start = { "a.txt": numbered() };
  const cwd = machine.project(start);
  const second = held(bash("sed -i 's/line 5/second/' a.txt"));
  const model = await script(bash("sed -i 's/line 1/first/' a.txt"), second.play, answer());
  const agent = inProject(cwd, model.env);
  const run = machine.start(["exec", "--auto", "--json", "Edit."], { cwd, env: model.env });
  await run.printed(/"type":"checkpoint"/);

  const { stdout: patch } = await agent("diff", "--at", "1");
  expect(patched(machine, start, patch)).toEqual({ "a.txt": numbered({ 1: "first" }) });
  expect(await agent("undo")).toMatchObject({ code: 1, stderr: expect.stringContaining("A run is under way") });
  expect(await agent("diff", "--at", "7")).toMatchObject({ code: 2, stderr: expect.stringContaining("steps 0 to 1") });
  expect(await agent("checkpoints", "--name", "12")).toMatchObject({ code: 2 });

  await expect.poll(() => filesIn(cwd)).toEqual({ "a.txt": numbered({ 1: "first" }) });
  writeFiles(cwd, { "a.txt": numbered({ 1: "first", 9: "mine" }) });
  process.kill(readState(localPaths(machine.home))!.pid, "SIGKILL");
  second.release();
  const { code, events } = await run.done();
  expect([code, ofType(events, "run_started").length]).toEqual([0, 2]);
  expect(filesIn(cwd)).toEqual({ "a.txt": numbered({ 1: "first", 5: "second", 9: "mine" }) });
});

test("the background process may retire while a session sleeps, and the answer wakes it", async () => {
  const cwd = machine.project({ ".agent/config.yaml": "sleep_after_seconds: 0.05\n" });
  const model = await script(bash("echo ran >> log.txt; cat log.txt"), answer());
  const agent = inProject(cwd, model.env);
  await agent("trust", "grant");
  const run = machine.start(["exec", "--ask", "--json", "Run it."], { cwd, env: model.env });
  for (const type of ["snapshot", "asleep"]) await run.printed(new RegExp(`"type":"${type}"`));
  await run.stop("SIGKILL");
  const [{ approval_id }] = ofType((await run.done()).events, "approval_requested");
  await expect.poll(() => ask(localPaths(machine.home), "retire"), { timeout: 20_000 }).not.toBe("busy");

  const [session] = (await agent("sessions", "--json")).events;
  expect(session.status).toBe("asleep");
  await agent("approve", session.id, approval_id);
  await agent("logs", "--follow");
  expect(model.toolResults()).toEqual(["ran\n"]);
});
