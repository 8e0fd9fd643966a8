import assert from "node:assert/strict";
import { Machine } from "../support/agent.ts";
import { succeeded } from "./checks.ts";
import { modelEnv } from "./contestants.ts";
import { instantModel, type Workload } from "./instant-model.ts";
import { backgroundMemory } from "./memory.ts";
import { median, type Report } from "./report.ts";

const EARLY = 10;
const LATE = Number(process.env.STEPS ?? 1000);
/** A figure is the median of the steps this far to either side. */
const SPAN = 7;

async function session(machine: Machine, workload: Workload, steps: number) {
  const model = await instantModel(workload, steps);
  const options = { cwd: machine.project(), env: modelEnv(model.url) };
  await succeeded(machine.start(["exec", "--auto", "Run the steps."], options), 300).finally(model.close);
  assert.deepEqual([model.seen.failure, model.seen.steps.length], ["", steps]);
  return (step: number) => median(model.seen.steps.slice(step - 1 - SPAN, step + SPAN));
}

/** One long session. A shorter one goes first: code that is not compiled yet would slow the early steps, and flatter us. */
export async function longSession(report: Report) {
  for (const workload of ["echo", "write"] as const) {
    const machine = new Machine();
    try {
      machine.configure({ limits: { steps: 100_000 } });
      await session(machine, workload, 100);
      report.put("Background process at the start (MiB)", workload, backgroundMemory(machine).now);
      const around = await session(machine, workload, LATE + SPAN);
      report.put("Background process at the end (MiB)", workload, backgroundMemory(machine).now);
      const [early, late] = [EARLY, LATE].map((step) => report.put(`Around step ${step} (ms)`, workload, around(step)));
      report.atMost(`${workload}: step ${LATE} costs at most twice step ${EARLY}`, late, early * 2);
    } finally {
      await machine.close();
    }
  }
}
