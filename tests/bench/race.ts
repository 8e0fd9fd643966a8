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

interface Entrant {
  name: ContestantName;
  contestant: Contestant;
  /** A repository of one file, then one of each size. */
  roots: string[];
}

type Timed = Awaited<ReturnType<typeof timeTask>>;

/** The machine's speed drifts, so the agents take turns run by run. Each row gets the median of one figure. */
async function inTurns(
  report: Report,
  entrants: Entrant[],
  runs: number,
  rows: Record<string, keyof Timed>,
  run: (entrant: Entrant) => Promise<Timed>,
) {
  const timed = entrants.map((): Timed[] => []);
  for (let round = 0; round < runs; round++) {
    for (const [index, entrant] of entrants.entries()) timed[index].push(await run(entrant));
  }
  for (const [row, key] of Object.entries(rows)) {
    for (const [index, { name }] of entrants.entries())
      report.put(row, name, median(timed[index].map((each) => each[key] as number)));
  }
}

async function measure(entrants: Entrant[], report: Report) {
  const task = (root: number, workload: Workload, steps: number) => (entrant: Entrant) =>
    timeTask(entrant.contestant, entrant.roots[root], workload, steps);
  await inTurns(report, entrants, 1, { "First request, the first ever (ms)": "start" }, task(0, "echo", 1));
  for (const [index, size] of SIZES.entries()) {
    const row = (label: string) => `${label}, ${files(size)} (ms)`;
    const opening = (use: string) =>
      ({ [row(`${use}: first request`)]: "start", [row(`${use}: first step`)]: "firstStep" }) as const;
    await inTurns(report, entrants, 1, opening("A directory's first use"), task(index + 1, "echo", 1));
    for (const workload of ["echo", "write"] as const) {
      const rows = {
        ...(workload === "echo" && opening("Later uses")),
        [row(`Step, ${workload}`)]: "step",
        [row(`Whole task, ${STEPS} ${workload} steps`)]: "wall",
      } as const;
      await inTurns(report, entrants, RUNS, rows, task(index + 1, workload, STEPS));
    }
  }
  const local = entrants.filter(({ contestant }) => contestant.machine);
  await inTurns(report, local, RUNS, { [NOTHING_RUNNING]: "start" }, async (entrant) => {
    await entrant.contestant.stop?.();
    return task(0, "echo", 1)(entrant);
  });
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

/** The same tasks for each agent. */
export async function race(report: Report) {
  const entrants: Entrant[] = [];
  try {
    for (const name of chosenContestants())
      entrants.push({ name, contestant: await contestants[name](), roots: [1, ...SIZES].map(repository) });
    await measure(entrants, report);
  } finally {
    for (const { contestant, roots } of entrants) {
      await contestant.close();
      for (const root of roots) rmSync(root, { recursive: true, force: true });
    }
  }
  judge(report);
}
