import { readdirSync, readFileSync, rmSync } from "node:fs";
import { connectEngine } from "../../runner/engine/connect.ts";
import type { Machine } from "../support/agent.ts";
import { resourcesOf } from "../support/sandbox.ts";
import { chosenContestants, contestants } from "./contestants.ts";
import { repository, timeTask } from "./race.ts";
import type { Report } from "./report.ts";

const STEPS = 300;
const EVERY = 30;
const PEAK = "All processes, at their highest (MiB)";

/** A process may end at any moment. */
function proc(pid: string, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    return "";
  }
}

/** Those that have the agent's home folder, and those in its containers, waiting ones included. */
async function processesOf(machine: Machine) {
  const docker = await connectEngine();
  const { containers } = await resourcesOf(machine.home);
  const states = await Promise.allSettled(containers.map((id) => docker.getContainer(id).inspect()));
  const inits = states.flatMap((state) => (state.status === "fulfilled" && state.value.State.Pid) || []);
  const cgroups = new Set(inits.map((pid) => proc(String(pid), "cgroup")).filter(Boolean));
  return readdirSync("/proc").filter(
    (pid) =>
      /^\d+$/.test(pid) &&
      (cgroups.has(proc(pid, "cgroup")) || proc(pid, "environ").split("\0").includes(`HOME=${machine.root}`)),
  );
}

/** Each one's resident size in MiB. A page that several share, as of Node itself, counts in each. */
async function sample(machine: Machine) {
  const statuses = (await processesOf(machine)).map((pid) => proc(pid, "status"));
  const sizes = statuses.map((status) => Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1] ?? 0) / 1024);
  console.error(`memory: each process: ${sizes.map(Math.round).join(", ")}`);
  return { all: sizes.reduce((total, size) => total + size, 0), largest: Math.max(...sizes) };
}

/** The memory of everything that an agent runs, over one long task. A short one goes first, as it would in use. */
export async function footprint(report: Report) {
  for (const name of chosenContestants().filter((each) => each !== "Drydock, remote")) {
    const contestant = await contestants[name]();
    const cwd = repository(50);
    try {
      const samples: Awaited<ReturnType<typeof sample>>[] = [];
      await timeTask(contestant, cwd, "echo", 1);
      await timeTask(contestant, cwd, "echo", STEPS, async (step) => {
        if (step > 0 && step % EVERY === 0) samples.push(await sample(contestant.machine!));
      });
      const highest = (key: string) => Math.max(...samples.map((each) => each[key]));
      report.put(`All processes, at step ${EVERY} (MiB)`, name, samples[0].all);
      report.put(`All processes, at step ${STEPS} (MiB)`, name, samples.at(-1)!.all);
      report.put(PEAK, name, highest("all"));
      report.put("The largest process (MiB)", name, highest("largest"));
    } finally {
      await contestant.close();
      rmSync(cwd, { recursive: true, force: true });
    }
  }
  report.atMost("Drydock: under pi's", report.get(PEAK, "Drydock"), report.get(PEAK, "pi"));
  report.atMost(
    `Drydock: flat, within a tenth from step ${EVERY} to ${STEPS}`,
    report.get(`All processes, at step ${STEPS} (MiB)`, "Drydock"),
    report.get(`All processes, at step ${EVERY} (MiB)`, "Drydock") * 1.1,
  );
}
