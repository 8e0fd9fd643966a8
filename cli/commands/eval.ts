import { setMaxListeners } from "node:events";
import { join, resolve } from "node:path";
import { loadConfig } from "../config/load.ts";
import { connect } from "../connect.ts";
import { readTasks } from "../eval/read.ts";
import { describeOutcome, printComparison, printReport } from "../eval/report.ts";
import { openResults, type Result, readResults } from "../eval/results.ts";
import { configDigestOf, digestOf, evaluate, type RunOptions, settingsOf } from "../eval/run.ts";
import { compare, totalsOf } from "../eval/score.ts";
import type { Task } from "../eval/task.ts";
import { exitCodes, UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";
import { printList } from "../output/list.ts";
import { printJson, say } from "../output/print.ts";
import { counted } from "../output/units.ts";
import { catchInterrupts } from "../run/interrupts.ts";

interface Options extends RunOptions {
  only?: string[];
  gitHost: string;
  list?: boolean;
  jobs: number;
  out?: string;
  baseline?: string;
  json?: boolean;
}

function list(tasks: Task[], options: Options): void {
  const rows = tasks.map(({ id, check, prompt = "" }) => ({ id, check, prompt }));
  printList(rows, options, { TASK: ({ id }) => id, PROMPT: ({ prompt }) => prompt.trim().slice(0, 90) });
}

function readBaseline(file: string, out: string, tasks: Task[]) {
  if (resolve(file) === out) throw new UsageError("--baseline and --out are the same file. Give a new one to --out.");
  const baseline = readResults(file);
  if (tasks.some(({ id }) => baseline.has(id))) return baseline;
  throw new UsageError(`${file} has none of these tasks. Give the results of an evaluation of the same set.`);
}

async function modelOf({ model, reference, remote }: Options): Promise<string | undefined> {
  if (reference) return undefined;
  const chosen = model ?? (await loadConfig(agentHome())).model;
  if (chosen || remote) return chosen;
  throw new UsageError("There is no model. Give one with --model, or prove the tasks with --reference.");
}

/** Gives a result for each task, unless it is interrupted. */
async function runAll(tasks: Task[], out: string, options: Options): Promise<Result[]> {
  const configDigest = configDigestOf(await loadConfig(agentHome()));
  const { earlier, add } = openResults(out, settingsOf(options), configDigest);
  const done = new Map<string, Result>();
  for (const task of tasks) {
    const result = earlier.get(task.id);
    if (result && result.outcome !== "not_run" && result.digest === digestOf(task)) done.set(task.id, result);
  }
  const waiting = tasks.filter(({ id }) => !done.has(id));
  const resumed = done.size > 0 ? `, with ${done.size} done before` : "";
  say(`Running ${counted(waiting.length, "task")}${resumed}. Results go to ${out}`);

  const client = await connect(options);
  const { signal, release } = catchInterrupts();
  setMaxListeners(0, signal);
  const queue = waiting.values();
  const work = async () => {
    for (const task of queue) {
      if (signal.aborted) return;
      const result = await evaluate(task, { ...options, client, signal, configDigest });
      if (signal.aborted && result.outcome === "not_run") return;
      add(result);
      done.set(task.id, result);
      say(`[${done.size}/${tasks.length}] ${task.id}: ${describeOutcome(result)}`);
    }
  };
  await Promise.all(Array.from({ length: options.jobs }, work)).finally(release);
  return tasks.flatMap(({ id }) => done.get(id) ?? []);
}

export default async function evaluateAll(paths: string[], options: Options): Promise<void> {
  const tasks = readTasks(paths, options);
  if (options.list) return list(tasks, options);
  const stamp = new Date().toISOString().replaceAll(":", "-");
  const out = resolve(options.out ?? join(agentHome(), "evals", `${stamp}.jsonl`));
  const baseline = options.baseline === undefined ? undefined : readBaseline(options.baseline, out, tasks);

  const results = await runAll(tasks, out, { ...options, model: await modelOf(options) });
  if (results.length < tasks.length) {
    say(`Stopped after ${results.length} of ${tasks.length}. To go on, run the same command with: --out ${out}`);
    process.exitCode = exitCodes.cancelled;
    return;
  }
  const totals = totalsOf(results);
  const comparison = baseline && compare(results, baseline);
  if (options.json) printJson({ totals, comparison, results_file: out, results });
  else {
    printReport(results, totals, options.reference);
    if (comparison) printComparison(comparison);
  }
  const failures = comparison?.regressed.length ?? totals.not_run + (options.reference ? totals.unverified : 0);
  process.exitCode = failures > 0 ? exitCodes.failed : exitCodes.finished;
}
