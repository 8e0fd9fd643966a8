import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { startScriptedModel, turnNumber } from "../../cli/demo/scripted-model.ts";
import { git, Machine, writeFiles } from "../support/agent.ts";
import { answer, bash, call, held, ofType, script } from "../support/scenario.ts";

const machine = new Machine();
afterAll(() => machine.close());

const exec = (args: string[], cwd: string, env: NodeJS.ProcessEnv, input?: string) =>
  machine.run(["exec", ...args], { cwd, env, input });
const limited = (limits: object) => {
  const cwd = machine.project({ ".agent/config.yaml": JSON.stringify({ limits }) });
  return machine.run(["trust", "grant"], { cwd }).then(() => cwd);
};

describe("what goes in and comes out", () => {
  test("--json prints numbered events and ends with the result", async () => {
    const model = await script(call("write", { path: "new.txt", content: "new\n" }), answer("Wrote it."));
    const { code, events, result } = await exec(["--auto", "--json", "Write a file."], machine.project(), model.env);

    expect(code).toBe(0);
    expect(result).toMatchObject({
      type: "result",
      status: "finished",
      final_text: "Wrote it.",
      changed_files: ["new.txt"],
    });
    expect(result.usage.input_tokens).toBeGreaterThan(0);
    const numbers = events.flatMap(({ seq }) => seq ?? []);
    expect(numbers).toEqual(numbers.map((_, index) => numbers[0] + index));
    expect(ofType(events, "image_pinned")[0].digest).toMatch(/sha256:[0-9a-f]{64}$/);
  });

  test("the prompt comes from stdin, and the system prompt from the workspace", async () => {
    const model = await script(bash("pwd; ls"), answer());
    const root = machine.project({
      "AGENTS.md": "Use tabs.\n",
      "app/CLAUDE.md": "Never touch vendor.\n",
      "app/main.c": "",
    });
    await exec(["--auto", "--cwd", join(root, "app")], machine.root, model.env, "\ufeffFrom stdin 北京");

    const [system, user] = model.requests[0].messages;
    expect(user.content).toBe("From stdin 北京");
    for (const text of ["Use tabs.", "Never touch vendor.", "main", "Start"]) expect(system.content).toContain(text);
    expect(model.toolResults()).toEqual(["/sandbox/workspace/app\nCLAUDE.md\nmain.c\n"]);
  });

  test("a stand-in for a key is left in the prompt and in the files that the model writes", async () => {
    const html = '<input placeholder="Name">\n';
    const turns = [call("write", { path: "form.html", content: html }), answer()];
    const prompts: unknown[] = [];
    const model = await startScriptedModel((request) => {
      prompts.push(request.messages[1].content);
      return turns[turnNumber(request)];
    });
    const cwd = machine.project();
    const env = { OPENAI_BASE_URL: model.url, OPENAI_API_KEY: "placeholder", AGENT_MODEL: "openai/local" };
    await exec(["--auto", "Add a placeholder."], cwd, env).finally(model.close);
    expect([prompts[0], readFileSync(join(cwd, "form.html"), "utf8")]).toEqual(["Add a placeholder.", html]);
  });

  test("each request extends the one before", async () => {
    const model = await script({ ...bash("echo one"), reasoning: "Thinking." }, bash("echo two"), answer());
    await exec(["--auto", "Go."], machine.project(), model.env);
    const [, second, third] = model.requests;
    expect(third.messages.slice(0, second.messages.length)).toEqual(second.messages);
    expect(third.messages[2].reasoning_content).toBe("Thinking.");
  });

  test("a directory with no git works, and its .env stays out", async () => {
    const model = await script(bash("ls -A; echo more >> notes.txt"), answer());
    const cwd = machine.project({ "notes.txt": "first\n", ".env": "KEY=1\n" }, { commit: false });
    await exec(["--auto", "Go."], cwd, model.env);
    expect(model.toolResults()[0]).not.toContain(".env");
    expect(readFileSync(join(cwd, "notes.txt"), "utf8")).toBe("first\nmore\n");
    expect(existsSync(join(cwd, ".git"))).toBe(false);
  });

  test("a git URL and ref give a patch with binary files, modes, renames and links", async () => {
    const origin = machine.project({
      "AGENTS.md": "Be brief.\n",
      "old.txt": "long enough to be seen as renamed\n",
      "run.sh": "true\n",
    });
    git(origin, "branch", "topic");
    const model = await script(
      bash("mv old.txt new.txt; chmod +x run.sh; ln -s new.txt link; printf '\\0\\1\\377' > blob"),
      answer(),
    );
    const { result } = await exec(
      ["--auto", "--json", "--repo", origin, "--ref", "topic", "Go."],
      machine.root,
      model.env,
    );

    expect(model.requests[0].messages[0].content).toContain("Be brief.");
    expect(git(origin, "status", "--porcelain")).toBe("");
    const patch = join(machine.root, "from-url.patch");
    await machine.run(["artifacts", result.session_id, "changes-1.patch", "--output", patch]);
    git(origin, "apply", "--index", patch);
    expect(git(origin, "diff", "--cached", "--summary").trim().split(/\n\s*/)).toEqual([
      "create mode 100644 blob",
      "create mode 120000 link",
      "rename old.txt => new.txt (100%)",
      "mode change 100644 => 100755 run.sh",
    ]);
    expect([...readFileSync(join(origin, "blob"))]).toEqual([0, 1, 255]);
  });

  test("the model's commits arrive as a branch", async () => {
    const model = await script(bash("echo x > x && git add x && git commit -qm 'Add x'"), answer());
    const cwd = machine.project();
    const { result } = await exec(["--auto", "--json", "Go."], cwd, model.env);
    expect(git(cwd, "log", "--format=%s", `agent/${result.session_id}`)).toBe("Add x\nStart\n");
    expect(git(cwd, "log", "--format=%s")).toBe("Start\n");
  });

  test("control sequences from the model are shown, not obeyed", async () => {
    const model = await script(
      { ...bash("printf '\\033[?1049h'; exit 1"), text: "\x1b]0;title\x07" },
      answer("\x1b[2J\n::error::x"),
    );
    const cwd = machine.project();
    const run = await exec(["--auto", "Go."], cwd, { ...model.env, GITHUB_ACTIONS: "true" });
    const replay = await machine.run(["logs"]);
    expect(run.stdout).toBe("\\u001b[2J\n\u200b::error::x\n");
    expect(run.stderr + replay.stdout).not.toContain("\x1b");
  });

  test("a large result reaches a slow reader whole", async () => {
    const text = "word ".repeat(300_000);
    const model = await script(answer(text));
    const command = machine.start(["exec", "--json", "Go."], { cwd: machine.project(), env: model.env });
    command.child.stdout!.pause();
    await machine.run(["logs", "--follow"]);
    command.child.stdout!.resume();
    expect((await command.done()).result.final_text).toBe(text);
  });

  test("sessions, logs, diff and artifacts tell the story afterwards", async () => {
    const model = await script(bash("seq 1 200000; echo changed > README.md"), answer("Counted."));
    const { result } = await exec(["--auto", "--json", "Count for me."], machine.project(), model.env);
    const prefix = result.session_id.slice(0, 6);

    expect((await machine.run(["sessions"])).stdout).toMatch(
      new RegExp(`${result.session_id} +finished .* Count for me\\n`),
    );
    expect((await machine.run(["logs", prefix])).stdout).toMatch(/Count for me[\s\S]*seq 1 200000[\s\S]*Counted\./);
    expect((await machine.run(["diff", prefix])).stdout).toContain("-A project.\n+changed\n");
    const { events: artifacts } = await machine.run(["artifacts", prefix, "--json"]);
    expect(artifacts.map(({ kind }) => kind).sort()).toEqual(["output", "patch", "transcript"]);
    const whole = await machine.run(["artifacts", prefix, artifacts.find(({ kind }) => kind === "output").name]);
    expect(whole.stdout.split("\n")).toHaveLength(200_001);
    expect(model.toolResults()[0]).toMatch(/^1\n2\n[\s\S]*200000\n/);
  });
});

describe("tool calls", () => {
  test("writes run in order, and reads see them", async () => {
    const steps = [
      bash("sleep 0.2; echo 1 >> log"),
      bash("echo 2 >> log"),
      call("read", { path: "log" }),
      call("glob", { pattern: "lo*" }),
    ];
    const model = await script({ calls: steps.flatMap(({ calls }) => calls) }, answer());
    await exec(["--auto", "Go."], machine.project(), model.env);
    expect(model.toolResults().slice(2)).toEqual([
      expect.stringMatching(/1\s+1\n\s*2\s+2/),
      expect.stringContaining("log"),
    ]);
  });

  test("malformed calls run nothing, and the model is told why", async () => {
    const calls = [
      call("bash", '{"command": "touch cut'),
      call("bash", { cmd: "touch wrong" }),
      call("shell", {}),
      call("read", "[]"),
    ];
    const model = await script({ calls: calls.flatMap((turn) => turn.calls) }, answer());
    const { code, result } = await exec(["--auto", "--json", "Go."], machine.project(), model.env);
    expect({ code, changed: result.changed_files }).toEqual({ code: 0, changed: [] });
    expect(model.toolResults()).toEqual([
      expect.stringContaining("not valid JSON"),
      expect.stringMatching(/do not fit bash[\s\S]*command/),
      expect.stringMatching(/no tool named "shell".*bash/),
      expect.stringContaining("do not fit read"),
    ]);
  });

  test("without --auto, what needs approval is refused, and the run says so", async () => {
    const model = await script(
      call("read", { path: "README.md" }),
      bash("touch made"),
      call("write", { path: "a", content: "" }),
      answer(),
    );
    const cwd = machine.project();
    const { code, stderr } = await exec(["Go."], cwd, model.env);
    expect(code).toBe(0);
    expect(model.toolResults()).toEqual([
      expect.stringContaining("A project."),
      ...Array(2).fill(expect.stringContaining("needs approval")),
    ]);
    expect(stderr).toContain("Refused 2 calls that needed approval. Run with --auto");
    expect(git(cwd, "status", "--porcelain")).toBe("");
  });
});

describe("how a run ends", () => {
  test.each([
    ["step_limit", { steps: 2 }, "limit of 2 steps"],
    ["token_limit", { tokens: 10 }, "limit of 10 tokens"],
    ["time_limit", { seconds: 3 }, "limit of 3 seconds"],
  ])("%s, with the work so far delivered", async (reason, limits, said) => {
    const model = await script(bash("touch one"), bash("true"), bash("sleep 600"));
    const cwd = await limited(limits);
    const { code, result, stderr } = await exec(["--auto", "--json", "Go."], cwd, model.env);
    expect({ code, ...result }).toMatchObject({ code: 1, status: "failed", reason, changed_files: ["one"] });
    expect(stderr).toContain(said);
    expect(existsSync(join(cwd, "one"))).toBe(true);
  });

  test("an empty reply gets one nudge", async () => {
    const model = await script(bash("true"), {});
    const { code, result } = await exec(["--auto", "--json", "Go."], machine.project(), model.env);
    expect({ code, reason: result.reason, requests: model.requests.length }).toEqual({
      code: 1,
      reason: "no_answer",
      requests: 3,
    });
  });

  test("a repeated call is warned about, then stopped; polling that changes is not", async () => {
    const stuck = await script(...Array(50).fill(bash("echo same")));
    const { result, events } = await exec(["--auto", "--json", "Go."], machine.project(), stuck.env);
    expect([result.reason, ofType(events, "notice").length, stuck.requests.length]).toEqual(["repeating", 1, 16]);

    const polling = await script(...Array(20).fill(bash("echo x >> n; wc -l < n")), answer());
    expect((await exec(["--auto", "Go."], machine.project(), polling.env)).code).toBe(0);
  });

  test("Ctrl-C stops the command, keeps its changes and leaves the session usable", async () => {
    const model = await script(bash("touch half; echo started; sleep 600"), bash("ls; pgrep sleep"), answer());
    const cwd = machine.project();
    const command = machine.start(["exec", "--auto", "--json", "Go."], { cwd, env: model.env });
    await command.printed(/"tool_output"/);
    command.child.kill("SIGINT");
    const { code, result } = await command.done();
    expect({ code, status: result.status }).toEqual({ code: 130, status: "cancelled" });
    expect(existsSync(join(cwd, "half"))).toBe(true);

    expect((await exec(["--auto", "--session", result.session_id, "Go on."], cwd, model.env)).code).toBe(0);
    expect(model.toolResults()).toEqual([
      expect.stringMatching(/interrupted|cancelled/i),
      expect.stringMatching(/^README.md\nhalf\n\D/),
    ]);
  });
});

describe("follow-up prompts", () => {
  test("the conversation goes on, and the user's edits flow in", async () => {
    const model = await script(
      bash("echo agent > a.txt"),
      answer("First."),
      bash("cat a.txt b.txt"),
      answer("Second."),
    );
    const cwd = machine.project();
    const { result } = await exec(["--auto", "--json", "One."], cwd, model.env);
    writeFiles(cwd, { "b.txt": "user\n" });

    expect((await exec(["--auto", "--session", result.session_id, "Two."], cwd, model.env)).stdout).toBe("Second.\n");
    expect(model.toolResults().at(-1)).toBe("agent\nuser\n");

    const elsewhere = join(machine.root, "elsewhere");
    mkdirSync(elsewhere);
    expect(await exec(["--session", result.session_id, "Three."], elsewhere, model.env)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("another directory"),
    });
  });

  test("a prompt sent during the last request is still answered", async () => {
    const last = held(answer("First."));
    const model = await script(last.play, answer("Second."));
    const cwd = machine.project();
    const first = machine.start(["exec", "--json", "One."], { cwd, env: model.env });
    await last.reached;
    const [{ id }] = (await machine.run(["sessions", "--json"])).events;
    const second = machine.start(["exec", "--json", "--session", id, "Two."], { cwd, env: model.env });
    await second.printed(/"prompt"/);
    last.release();

    for (const command of [first, second]) expect((await command.done()).result.final_text).toBe("Second.");
    expect(model.requests[1].messages.slice(1).map(({ content }) => content)).toEqual(["One.", "First.", "Two."]);
  });

  test("changes that a killed command never delivered arrive with the next prompt", async () => {
    const step = held(bash("echo late > late.txt; echo theirs > README.md"));
    const model = await script(bash("true"), step.play, answer(), bash("cat late.txt"), answer());
    const cwd = machine.project();
    const command = machine.start(["exec", "--auto", "Go."], { cwd, env: model.env });
    await step.reached;
    await command.stop("SIGKILL");
    step.release();
    await machine.run(["logs", "--follow"]);

    const [{ id }] = (await machine.run(["sessions", "--json"])).events;
    writeFiles(cwd, { "README.md": "mine\n" });
    const { stderr } = await exec(["--auto", "--session", id, "Again."], cwd, model.env);
    expect(stderr).toMatch(/In conflict with your own edits:\s+README.md/);
    expect([model.toolResults().at(-1), readFileSync(join(cwd, "late.txt"), "utf8")]).toEqual(["late\n", "late\n"]);
  });
});
