import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { columnsOf } from "../../cli/output/width.ts";
import { startPlane } from "../control-plane/databases.ts";
import { claim, logOf } from "../control-plane/driver.ts";
import { git, writeFiles } from "../support/agent.ts";
import { ADMIN_TOKEN } from "../support/control-plane.ts";
import { answer, script } from "../support/scenario.ts";
import { Laptop } from "./laptop.ts";

const laptop = new Laptop();
afterAll(() => laptop.close());

test("a session is titled, found, renamed and exported", async () => {
  const { env } = await script(answer("因为缓存过期了。\x1b[2J"));
  const { session_id: id } = (await laptop.run(["ask", "--json", "## Why is the build slow? Tell me"], { env })).result;
  const sessions = (...args: string[]) => laptop.run(["sessions", ...args]);
  expect((await sessions("search", "缓存", "build")).stdout).toMatch(new RegExp(`${id} .* Why is the build slow\\?\n`));
  await sessions("rename", id.slice(0, 6), "Slow", "builds");
  expect((await sessions("search", "builds", "--json")).events).toMatchObject([{ id, title: "Slow builds" }]);

  const { stdout } = await sessions("export", id);
  expect(stdout).toMatch(/^# Slow builds\n\n- Session: [\s\S]*Tell me[\s\S]*因为缓存过期了。\\u001b\[2J/);
  await sessions("export", "-o", "all.jsonl");
  const [head, ...events] = readFileSync(join(laptop.root, "all.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(head).toMatchObject({ type: "session", id, last_seq: events.length });
  expect(events).toEqual((await laptop.run(["logs", id, "--json"])).events);
});

test("a table's columns line up after wide characters", async () => {
  expect(["ab", "中文", "e\u0301", "👩‍💻", "🇯🇵", "ｱ"].map(columnsOf)).toEqual([2, 4, 1, 2, 2, 1]);
  laptop.configure({ context_tokens: { "a/模型": 1, "a/wxyz": 2 } });
  expect((await laptop.run(["config", "get", "context_tokens"])).stdout).toBe(
    "KEY                    FROM  VALUE\ncontext_tokens.a/wxyz  user  2\ncontext_tokens.a/模型  user  1\n",
  );
});

test("the debug log has timings and types, and nothing that was said or named", async () => {
  const { env } = await script(answer("canary-answer"));
  const { result } = await laptop.run(["ask", "--json", "canary-prompt", "--debug-log", "debug"], { env });
  await laptop.run(["--debug-log", "debug", "sessions", "search", "canary"]);
  await laptop.run(["logs", "canary", "--debug-log=debug"]);
  const text = readFileSync(join(laptop.root, "debug"), "utf8");
  for (const content of ["canary", env.OPENAI_API_KEY, result.session_id, "drydock-machine"]) {
    expect(text).not.toContain(content);
  }
  const ms = expect.any(Number);
  expect(
    text
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ kind: "start", command: "agent sessions search" }),
      { ms, kind: "request", route: "POST /v1/sessions", status: 200, duration_ms: ms },
      { ms, kind: "event", type: "assistant_message", seq: expect.any(Number) },
      { ms, kind: "exit", code: 1 },
    ]),
  );
  expect((await laptop.run(["sessions", "--debug-log", "absent/debug"])).code).toBe(2);
});

test("a trusted project's .env gives the model's key, and nothing else", async () => {
  const model = await script(answer("ok"));
  laptop.configure({ model: "own/scripted", providers: { own: { base_url: model.url, api_key_env: "OWN_KEY" } } });
  const dotEnv = `\ufeffexport OWN_KEY="${model.env.OPENAI_API_KEY}" # mine\r\n\r\nAGENT_MODEL=other/model\r\n`;
  const cwd = laptop.project({ ".gitignore": ".env\n", ".env": dotEnv });
  const check = async (env = {}) => /model: .*/.exec((await laptop.run(["doctor"], { cwd, env })).stdout)?.[0];

  const untrusted = await laptop.run(["exec", "Go."], { cwd });
  expect(untrusted.stderr).toMatch(/OWN_KEY is not set, and the one in .*\.env is not used: .*agent trust grant/);
  expect([untrusted.code, model.requests]).toEqual([2, []]);
  await laptop.run(["trust", "grant"], { cwd });
  expect(await check()).toContain("own/scripted answers");
  expect(await check({ OWN_KEY: "from-the-shell" })).toContain("refused the API key");

  const plane = await startPlane();
  const remote = laptop.start(["exec", "--remote", plane.url, "Go."], { cwd, env: { AGENT_TOKEN: ADMIN_TOKEN } });
  const { job, session } = await claim(plane);
  await remote.stop("SIGKILL");
  expect(JSON.stringify([job, await logOf(plane, session)])).not.toContain(model.env.OPENAI_API_KEY);

  git(cwd, "add", "--force", ".env");
  expect(await check()).toContain("would be copied into the sandbox");
  git(cwd, "rm", "--cached", ".env");

  // The key is for the address beside it, and must not go to another.
  const openai = `OPENAI_API_KEY=${model.env.OPENAI_API_KEY}\n`;
  const env = { AGENT_MODEL: "openai/scripted", OPENAI_BASE_URL: model.url };
  writeFiles(cwd, { ".gitignore": ".env\n", ".env": `${openai}OPENAI_BASE_URL=${model.url}/other\n` });
  expect(await check(env)).toContain("refused the API key");
  writeFiles(cwd, { ".env": openai });
  expect(await check(env)).toContain("openai/scripted answers");
});

test("doctor fails on a server until a runner takes its jobs", async () => {
  const plane = await startPlane();
  const doctor = (AGENT_TOKEN: string) => laptop.run(["doctor", "--remote", plane.url], { env: { AGENT_TOKEN } });
  const says = (code: number, text: string) => ({ code, stdout: expect.stringContaining(text) });
  expect(await doctor(ADMIN_TOKEN)).toMatchObject(says(1, "FAIL  server: No runner takes its jobs"));
  await plane.runner.call("POST /v1/runners", { body: { name: "runner-1", slots: 1 } });
  expect(await doctor(ADMIN_TOKEN)).toMatchObject(says(0, "It has 1 runner."));
  const { token } = await plane.admin.call("POST /v1/tokens", { body: { label: "narrow", projects: ["default"] } });
  expect(await doctor(token)).toMatchObject(says(0, "Its runners were not checked"));
});
