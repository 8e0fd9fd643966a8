import { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { layOut } from "../../cli/eval/lay-out.ts";
import { readTasks } from "../../cli/eval/read.ts";
import { openResults, type Result, readResults } from "../../cli/eval/results.ts";
import { configDigestOf, endingOf } from "../../cli/eval/run.ts";
import { compare, totalsOf } from "../../cli/eval/score.ts";
import { bytesOf, TaskFile, textOfTask, written } from "../../cli/eval/task.ts";
import { scratch } from "../support/agent.ts";
import { writeTasks } from "./sample.ts";

const root = scratch("eval-files");
afterAll(() => rmSync(root, { recursive: true }));
const read = (path: string, only?: string[]) => readTasks([path], { gitHost: "", only });

const result = (task: string, outcome: Result["outcome"], more = {}): Result => ({
  ...{ task, digest: "d", settings: { model: "a/b" }, outcome, steps: 2, edits: 1, edit_failures: 0 },
  ...{ input_tokens: 10, output_tokens: 1, cost_micros: 5, duration_ms: 7, ...more },
});

describe("a task's file", () => {
  it("keeps any bytes", () => {
    const awkward = fc.string({ unit: fc.constantFrom(..." \t\r\n#-:'\"\\a\x1b\x7f\x85\u2028\uFEFFé") });
    const bytes = fc.oneof(awkward, awkward, fc.uint8Array()).map((each) => Buffer.from(each));
    fc.assert(
      fc.property(bytes, (content) => {
        const { files } = TaskFile.parse(parse(textOfTask({ check: "true", files: { a: written(content) } })));
        expect(bytesOf(files.a as any)).toEqual(content);
      }),
      { seed: 1, numRuns: 2000 },
    );
  });

  it("reads the same with a BOM and CRLF", () => {
    const text = stringify({ check: "true", files: { a: "one\ntwo\n" } });
    writeFileSync(join(root, "saved.yaml"), `\uFEFF${text.replaceAll("\n", "\r\n")}`);
    expect(read(join(root, "saved.yaml"))).toEqual([{ id: "saved", check: "true", files: { a: "one\ntwo\n" } }]);
  });

  it.each(["../out", "/out", "a/.git/config", ".GIT/hooks/x", "a\nb"])("may not name %j", (path) => {
    expect(() => read(writeTasks(root, "bad", { one: { files: { [path]: "" } } }))).toThrow(/one\.yaml cannot be read/);
  });

  it("writes nothing through a link", async () => {
    const [outside, folder] = [mkdtempSync(join(root, "outside-")), mkdtempSync(join(root, "task-"))];
    await layOut({ check: "true", files: { link: { link: outside }, "link/file": "x" } }, folder);
    expect(existsSync(join(outside, "file"))).toBe(false);
  });

  it("is chosen by name, and a name that matches nothing is refused", () => {
    const set = writeTasks(root, "set", { "js-a": {}, "js-b": {}, "py-a": {} });
    expect(read(set, ["js-*"]).map(({ id }) => id)).toEqual(["js-a", "js-b"]);
    expect(() => read(set, ["js-*", "c-*"])).toThrow('No task matches "c-*"');
    expect(() => readTasks([set, set], { gitHost: "" })).toThrow("Two tasks are named js-a");
  });
});

describe("a results file", () => {
  it("resumes after a crash at any byte", () => {
    const [file, first, second] = [join(root, "torn.jsonl"), result("a", "verified"), result("b", "unverified")];
    const line = JSON.stringify(second);
    for (const length of [0, 1, 8, 9, 40, line.length]) {
      writeFileSync(file, `${JSON.stringify(first)}\n${line.slice(0, length)}`);
      const { earlier, add } = openResults(file, first.settings);
      expect(earlier.get("a")).toEqual(first);
      add(second);
      expect([...readResults(file).values()]).toEqual([first, second]);
    }
  });

  it("serves as a baseline with half a last line", () => {
    const file = join(root, "half.jsonl");
    writeFileSync(file, `${JSON.stringify(result("a", "verified"))}\n{"task":"b","dig`);
    expect([...readResults(file).keys()]).toEqual(["a"]);
  });

  it("is not resumed with a config that could give other results", () => {
    const file = join(root, "config.jsonl");
    const config = configDigestOf({ system_prompt: "Be brief.", limits: { steps: 5, seconds: 60 } });
    const alike = configDigestOf({
      limits: { seconds: 60, steps: 5 },
      ui: { plain: true },
      system_prompt: "Be brief.",
    });
    const other = configDigestOf({ system_prompt: "Be brief.", limits: { steps: 6, seconds: 60 } });
    const { settings } = result("a", "verified");
    openResults(file, settings, other).add({ ...result("a", "not_run"), config: other });
    openResults(file, settings, config).add({ ...result("b", "verified"), config });
    expect(openResults(file, settings, alike).earlier.size).toBe(2);
    expect(() => openResults(file, settings, other)).toThrow("has changed since");
  });

  it("is not resumed with other settings, and another kind of file is left as it is", () => {
    const [file, notes] = [join(root, "other.jsonl"), join(root, "notes.txt")];
    openResults(file, { model: "a/b" }).add(result("a", "verified"));
    expect(() => openResults(file, { model: "a/c" })).toThrow("has results for other settings");
    expect(() => openResults(root, {})).toThrow("is not a plain file");
    appendFileSync(notes, "my notes");
    expect(() => openResults(notes, {})).toThrow("Line 1 of");
    expect(readFileSync(notes, "utf8")).toBe("my notes");
  });
});

describe("the score", () => {
  it("never gains from a task that could not run, and calls every lost pass a regression", () => {
    const outcome = fc.constantFrom("verified", "unverified", "not_run");
    fc.assert(
      fc.property(fc.array(fc.tuple(outcome, fc.boolean()), { minLength: 1 }), (rows) => {
        const before = rows.map(([each], at) => result(`t${at}`, each));
        const now = rows.map(([each, broke], at) => result(`t${at}`, broke ? "not_run" : each));
        expect(totalsOf(now).verified_rate).toBeLessThanOrEqual(totalsOf(before).verified_rate);
        const { regressed } = compare(now, new Map(before.map((each) => [each.task, each])));
        expect(regressed).toHaveLength(totalsOf(before).verified - totalsOf(now).verified);
      }),
      { seed: 1 },
    );
  });

  it("compares only the tasks that both have, and has no cost if one has no price", () => {
    const baseline = new Map(["a", "gone"].map((id) => [id, result(id, "unverified")]));
    const now = [result("a", "verified", { digest: "e" }), result("new", "verified", { cost_micros: null })];
    expect(totalsOf(now)).toMatchObject({ cost_micros: null, steps: 4 });
    expect(compare(now, baseline)).toMatchObject({
      ...{ regressed: [], improved: ["a"], changed: ["a"], added: ["new"], left_out: ["gone"] },
      ...{ before: { tasks: 1, verified: 0 }, now: { tasks: 1, verified: 1, cost_micros: 5 } },
    });
  });

  it.each([
    [{ status: "failed", reason: "time_limit" }, 3, { outcome: "unverified" }],
    [{ status: "failed", reason: "time_limit" }, 0, { outcome: "not_run", cause: "time_limit" }],
    [{ status: "finished", verdict: "flaky" }, 0, { outcome: "not_run", cause: "flaky" }],
    [{ status: "finished", verdict: "unverified" }, 0, { outcome: "not_run", cause: "model_not_asked" }],
    [{ status: "failed", reason: "internal_error", verdict: "verified" }, 2, { outcome: "not_run" }],
  ])("takes %j after %i steps as %j", (ran, steps, ending) => {
    expect(endingOf(ran as any, steps)).toMatchObject(ending);
  });
});
