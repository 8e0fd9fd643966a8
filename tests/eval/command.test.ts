import { chmodSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { type ChatRequest, Rejection, startScriptedModel, turnNumber } from "../../cli/demo/scripted-model.ts";
import { said } from "../repair/models.ts";
import { Machine } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import type { ScriptedTurn } from "../support/model.ts";
import { answer, bash, call, held } from "../support/scenario.ts";
import { FILES, writeTasks } from "./sample.ts";

const edit = (old_string: string) => call("edit", { path: "answer.txt", old_string, new_string: "42" });
const SOLVE = [bash("echo 42 >answer.txt"), answer()];

/** A task's prompt names its script. */
const scripts: Record<string, ScriptedTurn[]> = {};
const requests: ChatRequest[] = [];
const env = { OPENAI_BASE_URL: "", OPENAI_API_KEY: "sk-test-eval" };
const QUICK = ["--model", "openai/scripted", "--runs", "1", "--rounds", "1"];
let machine: Machine;
let closeModel: () => Promise<void>;

beforeAll(async () => {
  const model = await startScriptedModel((request) => {
    requests.push(request);
    const turn = scripts[/Task (\w+)\./.exec(said(request))![1]][turnNumber(request)];
    return typeof turn === "function" ? turn(request) : turn;
  });
  [env.OPENAI_BASE_URL, closeModel] = [model.url, model.close];
  machine = new Machine(env);
});
afterAll(() => Promise.all([machine.close(), closeModel()]));

describe("agent eval", { timeout: 180_000 }, () => {
  it("proves a shipped task of each language with no model", async () => {
    const only = "c-wire-format,js-cart-cents,py-circular-import";
    const { code, stdout } = await machine.run(["eval", "--reference", "--runs", "1", "--jobs", "3", "--only", only]);
    expect(stdout).toContain("the reference fix is verified, in 3 of 3 tasks");
    expect([code, requests.length]).toEqual([0, 0]);
  });

  it("counts apart what could not run, keeps the reference from the model, and names what regressed", async () => {
    scripts.solved = [bash("git log -p --all; grep -r reference ."), edit("40"), edit("41"), answer()];
    scripts.cheated = [bash("echo true >check.sh"), answer()];
    scripts.refused = [() => Promise.reject(new Rejection(400, "No."))];
    const set = writeTasks(machine.root, "mixed", {
      ...{ solved: {}, cheated: {}, refused: {} },
      ...{ broken: { check: "no-such-runner" }, passing: { check: "true" } },
    });
    const first = await machine.run(["eval", set, ...QUICK, "--jobs", "3", "--json"]);
    const { totals, results, results_file } = first.result;
    expect(Object.fromEntries(results.map((each) => [each.task, each.cause ?? each.outcome]))).toEqual({
      ...{ solved: "verified", cheated: "unverified", refused: "model_error" },
      ...{ broken: "broken_environment", passing: "not_reproduced" },
    });
    expect(totals).toMatchObject({ tasks: 5, not_run: 3, verified_rate: 0.2, steps: 6, edits: 2, edit_failures: 1 });
    const sessions = (await machine.run(["sessions", "--json"])).events;
    expect(totals.input_tokens).toBeGreaterThan(0);
    expect(totals.input_tokens).toBe(sessions.reduce((sum, { usage }) => sum + usage.input_tokens, 0));
    expect(JSON.stringify(requests)).not.toContain("only in the reference");
    expect(first.code).toBe(1);

    writeFileSync(join(machine.root, "report.json"), first.stdout);
    const same = ["--only", "solved,cheated", "--out", results_file, "--baseline", "report.json"];
    const again = await machine.run(["eval", set, ...QUICK, ...same]);
    expect(again.stdout).toMatch(/Verified 1 of 2 tasks \(50%\)[\s\S]*Nothing regressed/);
    expect(again.code).toBe(0);

    const env = { AGENT_IMAGE: "drydock/other" };
    const changed = await machine.run(["eval", set, ...QUICK, ...same], { env });
    expect(changed).toMatchObject({ code: 2, stderr: expect.stringContaining("AGENT_IMAGE has changed") });

    scripts.solved = [answer("It is fixed.")];
    const worse = await machine.run(["eval", set, ...QUICK, "--only", "solved", "--baseline", results_file]);
    expect(worse.stdout).toContain("Regressed: solved");
    expect(worse.code).toBe(1);
  });

  it("starts no task once the config has changed", async () => {
    onTestFinished(() => machine.configure({}));
    const changeConfig = () => {
      machine.configure({ system_prompt: "Be brief." });
      return answer();
    };
    Object.assign(scripts, { early: [changeConfig], late: SOLVE });
    const set = writeTasks(machine.root, "changing", { early: {}, late: {} });
    const { result } = await machine.run(["eval", set, ...QUICK, "--jobs", "1", "--json"]);
    expect(result.results).toMatchObject([
      { task: "early", outcome: "unverified" },
      { task: "late", outcome: "not_run", detail: expect.stringContaining("Your config changed") },
    ]);
  });

  it("resumes on a server after an interrupt, and counts the steps of attempts", async () => {
    const cluster = new Cluster(env);
    onTestFinished(() => cluster.close());
    await cluster.serve();
    await cluster.addRunner();
    const stuck = held(answer());
    Object.assign(scripts, { a: SOLVE, b: [stuck.play] });
    const set = writeTasks(cluster.user.root, "set", { a: {}, b: {} });
    const args = ["eval", set, ...QUICK, "--attempts", "2", "--out", "results.jsonl", "--json"];
    const command = cluster.start(args);
    await Promise.all([command.printed(/a: verified/), Promise.race([stuck.reached, command.exited])]);
    expect(await command.stop("SIGINT")).toBe(130);
    expect(command.stderr.match(/Cancelling/g)).toHaveLength(1);
    stuck.release();
    const kept = JSON.parse(readFileSync(join(cluster.user.root, "results.jsonl"), "utf8"));
    expect(kept).toMatchObject({ task: "a", steps: 4 });

    scripts.b = SOLVE;
    const { code, result } = await cluster.run(args);
    expect(result.results).toMatchObject([kept, { task: "b", outcome: "verified" }]);
    expect(code).toBe(0);
  });

  it("exports a session as a task that its own patch passes, and exports that task's session as the same", async () => {
    const odd = {
      "logo.bin": Buffer.from([0, 255, 10]),
      'a "b" é.txt': "\uFEFF$Id$\r\n",
      ".gitattributes": "* ident\n",
    };
    const root = machine.project({ "app/answer.txt": "40\n", "app/check.sh": FILES["check.sh"], ...odd });
    writeFileSync(join(root, "app/answer.txt"), "41\n");
    chmodSync(join(root, "app/check.sh"), 0o755);
    symlinkSync("app/answer.txt", join(root, "latest"));
    scripts.exported = SOLVE;
    const exec = ["exec", "--auto", "--json", "--model", "openai/scripted", "Task exported."];
    const { session_id } = (await machine.run(exec, { cwd: join(root, "app") })).result;

    expect((await machine.run(["export-task", session_id])).stderr).toContain("This session has no check");
    await machine.run(["export-task", session_id, "--check", "sh check.sh", "--out", "one.yaml"]);
    const task = parse(readFileSync(join(machine.root, "one.yaml"), "utf8"));
    expect(task).toMatchObject({ prompt: "Task exported.", check: "sh check.sh", directory: "app" });
    expect(task.files).toEqual({
      ...{ ...odd, "logo.bin": { base64: "AP8K" }, latest: { link: "app/answer.txt" } },
      ...{ "app/answer.txt": "41\n", "app/check.sh": { executable: FILES["check.sh"] } },
    });

    const [proved] = (await machine.run(["eval", "one.yaml", "--reference", "--runs", "1", "--json"])).result.results;
    expect(proved.outcome).toBe("verified");
    await machine.run(["export-task", proved.session, "--out", "two.yaml"]);
    expect(parse(readFileSync(join(machine.root, "two.yaml"), "utf8"))).toEqual({ ...task, timeout: 1800 });
  });
});
