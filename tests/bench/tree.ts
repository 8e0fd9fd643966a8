import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { git, Machine, scratch } from "../support/agent.ts";
import { type Contestant, modelEnv } from "./contestants.ts";
import type { Workload } from "./instant-model.ts";
import { timeTask } from "./race.ts";
import type { Report } from "./report.ts";

const SIZES = [20_000, 200_000];
const STEPS = 10;
/** On top of the usual rest between runs, for the waiting container's survey of the volume. */
const REST_MS_PER_FILE = 0.015;

const column = (files: number) => `${files.toLocaleString("en")} files`;

/** Imported, since adding this many files one by one would take longer than the suite. */
function repository(files: number) {
  const root = scratch("bench");
  const entries = Array.from({ length: files }, (_, n) => {
    const text = `export const value${n} = ${n};\n`;
    return `M 100644 inline src/d${Math.floor(n / 100)}/f${n}.js\ndata ${text.length}\n${text}`;
  });
  const input = `commit refs/heads/main\ncommitter Test <test@example.invalid> 0 +0000\ndata 0\n${entries.join("")}`;
  git(root, "init", "-q", "-b", "main");
  execFileSync("git", ["fast-import", "--quiet"], { cwd: root, input });
  git(root, "reset", "-q", "--hard");
  return root;
}

async function measure(machine: Machine, cwd: string, files: number, report: Report) {
  const drydock: Contestant = {
    prepare: (url) => ({
      argv: [...machine.program, "exec", "--auto", "Run the steps."],
      env: { ...machine.env, ...modelEnv(url) },
    }),
    writesLocally: true,
    close: () => machine.close(),
  };
  const put = (row: string, value: number) => report.put(`${row} (ms)`, column(files), value);
  const later = async (workload: Workload) => {
    await sleep(files * REST_MS_PER_FILE);
    return timeTask(drydock, cwd, workload, STEPS);
  };
  const timeCommand = async (name: string) => {
    const started = performance.now();
    const { code, stdout, stderr } = await machine.run([name], { cwd });
    if (code !== 0) throw new Error(`agent ${name} failed: ${stderr}`);
    put(`agent ${name}`, performance.now() - started);
    return stdout;
  };

  put("First use: first step", (await timeTask(drydock, cwd, "echo", 1)).firstStep);
  const { firstStep, start, gaps, wall } = await later("echo");
  put("Nothing changed: first step", firstStep);
  put("From the last reply to the exit", wall - start - gaps.reduce((sum, gap) => sum + gap));
  appendFileSync(join(cwd, "src/d0/f0.js"), "// Edited.\n");
  put("One file edited: first step", (await later("echo")).firstStep);
  git(cwd, "commit", "-qam", "Edit");
  const committed = await later("write");
  put("One commit made: first step", committed.firstStep);
  put("Step, write", committed.step);
  if (!(await timeCommand("diff")).includes(`+step-${STEPS}`)) throw new Error("The diff lacks the last step.");
  await timeCommand("undo");
  if (existsSync(join(cwd, `out-${STEPS}.txt`))) throw new Error("The last step was not undone.");
}

/** Ten times the files should cost at most about ten times as much, and a step no more at all. */
export async function largeTrees(report: Report) {
  for (const files of SIZES) {
    const machine = new Machine();
    const root = repository(files);
    try {
      await measure(machine, root, files, report);
    } finally {
      await machine.close();
      rmSync(root, { recursive: true, force: true });
    }
  }
  const growth = (row: string, times: number) => {
    const [small, large] = SIZES.map((files) => report.get(`${row} (ms)`, column(files)));
    report.atMost(`${row}: ${times} times that in the smaller tree`, large, small * times);
  };
  for (const when of ["First use", "Nothing changed", "One file edited", "One commit made"])
    growth(`${when}: first step`, 12);
  growth("Step, write", 2);
}
