import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Command, commitAll, git, scratch, writeFiles } from "../support/agent.ts";
import { type Contestant, type ContestantName, chosenContestants, contestants } from "./contestants.ts";
import { instantModel, type Workload } from "./instant-model.ts";
import { median, type Report } from "./report.ts";

const RUNS = Number(process.env.RUNS ?? 5);
const STEPS = 30;
/** Lets whatever the previous run left going, such as a pool's refill, come to rest. */
const REST_MS = 1500;
const SIZES = [50, 20_000];
const NOTHING_RUNNING = "First request, nothing running (ms)";

export function repository(files: number) {
  const root = scratch("bench");
  for (let n = 0; n < files; n++)
    writeFiles(root, { [`src/d${Math.floor(n / 100)}/f${n}.js`]: `export const value${n} = ${n};\n` });
  commitAll(root);
  git(root, "gc", "-q");
  return root;
}

/** Runs one task, and fails unless every step and every written file is right. */
export async function timeTask(
  contestant: Contestant,
  cwd: string,
  workload: Workload,
  steps: number,
  afterStep?: (step: number) => Promise<void>,
) {
  git(cwd, "clean", "-fdq");
  await sleep(REST_MS);
  const model = await instantModel(workload, steps, afterStep);
  const { argv, env } = contestant.prepare(model.url);
  const started = performance.now();
  const { code, stderr } = await new Command(argv, { cwd, env: { ...env, PWD: cwd } }).done().finally(model.close);
  const wall = performance.now() - started;

  const { failure, firstRequestAt, steps: gaps } = model.seen;
  if (code !== 0 || failure || gaps.length !== steps)
    throw new Error(`${argv.join(" ")} failed: ${failure}\n${stderr.slice(-2000)}`);
  for (let n = 1; workload === "write" && contestant.writesLocally && n <= steps; n++) {
    if (readFileSync(join(cwd, `out-${n}.txt`), "utf8") !== `step-${n}\n`) throw new Error(`out-${n}.txt is wrong.`);
  }
  return { start: firstRequestAt - started, firstStep: gaps[0], step: median(gaps), gaps, wall };
}

const files = (size: number) => `${size.toLocaleString("en")} files`;

async function measure(name: ContestantName, report: Report) {
  const contestant = await contestants[name]();
  const roots = [1, ...SIZES].map(repository);
  try {
    report.put("First request, the first ever (ms)", name, (await timeTask(contestant, roots[0], "echo", 1)).start);
    if (contestant.machine) {
      const starts: number[] = [];
      while (starts.length < RUNS) {
        await contestant.stop?.();
        starts.push((await timeTask(contestant, roots[0], "echo", 1)).start);
      }
      report.put(NOTHING_RUNNING, name, median(starts));
    }
    for (const [index, size] of SIZES.entries()) {
      const cwd = roots[index + 1];
      const first = await timeTask(contestant, cwd, "echo", 1);
      report.put(`A directory's first use: first request, ${files(size)} (ms)`, name, first.start);
      report.put(`A directory's first use: first step, ${files(size)} (ms)`, name, first.firstStep);
      for (const workload of ["echo", "write"] as const) {
        const runs: Awaited<ReturnType<typeof timeTask>>[] = [];
        while (runs.length < RUNS) runs.push(await timeTask(contestant, cwd, workload, STEPS));
        const put = (label: string, key: string) =>
          report.put(`${label}, ${files(size)} (ms)`, name, median(runs.map((run) => run[key])));
        if (workload === "echo") {
          put("Later uses: first request", "start");
          put("Later uses: first step", "firstStep");
        }
        put(`Step, ${workload}`, "step");
        put(`Whole task, ${STEPS} ${workload} steps`, "wall");
      }
    }
  } finally {
    await contestant.close();
    for (const root of roots) rmSync(root, { recursive: true, force: true });
  }
}

function judge(report: Report) {
  for (const size of SIZES.map(files)) {
    const against = (
      row: string,
      peer: ContestantName,
      share: number,
      words: string,
      ours: ContestantName = "Drydock",
    ) =>
      report.atMost(
        `${ours}: ${row}, ${size}: ${words}`,
        report.get(`${row}, ${size} (ms)`, ours),
        report.get(`${row}, ${size} (ms)`, peer) * share,
      );
    against("Step, echo", "Codex, sandboxed", 1 / 4, "a quarter of Codex's");
    against("Step, echo", "Codex, sandboxed", 1 / 4, "a quarter of Codex's", "Drydock, remote");
    against("Step, echo", "pi", 1, "no slower than pi's");
    against("Step, write", "Codex, sandboxed", 1 / 4, "a quarter of Codex's");
    against("Step, write", "opencode", 1 / 4, "a quarter of opencode's");
    against("Later uses: first request", "Codex, sandboxed", 1 / 2, "half of Codex's");
    against(`Whole task, ${STEPS} echo steps`, "pi", 1 / 2, "half of pi's");
  }
  report.atMost(
    "Drydock: First request, nothing running: no slower than pi's",
    report.get(NOTHING_RUNNING, "Drydock"),
    report.get(NOTHING_RUNNING, "pi"),
  );
  const [small, large] = SIZES.map((size) => report.get(`Step, write, ${files(size)} (ms)`, "Drydock"));
  report.atMost("Drydock: a write step in the large repository: twice that in the small one", large, small * 2);
}

/** The same tasks, one agent at a time. */
export async function race(report: Report) {
  for (const name of chosenContestants()) await measure(name, report);
  judge(report);
}
