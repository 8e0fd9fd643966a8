import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Machine } from "../support/agent.ts";
import { memoryOf } from "./memory.ts";
import type { Report } from "./report.ts";

export type Size = "Small" | "Large";

/** The large input is ten times the small one. */
export const sized = (size: Size, large: number) => (size === "Large" ? large : large / 10);

function cpuMsOf(pids: number[]) {
  const fields = pids.flatMap((pid) =>
    readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13),
  );
  return fields.reduce((sum, ticks) => sum + Number(ticks) * 10, 0);
}

/** Fills one size's columns: the time, the CPU time of our processes outside the sandbox, and the highest memory of any. */
export class Meter {
  constructor(
    private readonly report: Report,
    readonly size: Size,
  ) {}

  /** Begins a measurement of these running processes. The function that it gives ends it. */
  begin(row: string, pids: number[]) {
    // This makes Linux forget a process's highest memory so far.
    for (const pid of pids) writeFileSync(`/proc/${pid}/clear_refs`, "5");
    const [started, cpuBefore] = [performance.now(), cpuMsOf(pids)];
    return ({ maxRSS = 0, userCPUTime = 0, systemCPUTime = 0 } = {}) => {
      this.report.put(row, `${this.size} (ms)`, performance.now() - started);
      const cpu = cpuMsOf(pids) - cpuBefore + (userCPUTime + systemCPUTime) / 1000;
      this.report.put(row, `${this.size} (CPU ms)`, cpu);
      this.report.put(row, `${this.size} (MiB)`, Math.max(maxRSS / 1024, ...pids.map((pid) => memoryOf(pid).peak)));
    };
  }

  /** Runs `agent`, which must exit with `code`. Gives the end of what it printed. */
  async command(
    row: string,
    machine: Machine,
    args: string[],
    { pids = [] as number[], code = 0, cwd = machine.root, env = {} },
  ) {
    const [preload, usage] = ["usage.cjs", "usage.json"].map((name) => join(machine.root, name));
    const save = `require("node:fs").writeFileSync(${JSON.stringify(usage)}, JSON.stringify(process.resourceUsage()))`;
    writeFileSync(preload, `process.on("exit", () => ${save});`);
    const [node, agent] = machine.program;

    const end = this.begin(row, pids);
    const child = spawn(node, ["--require", preload, agent, ...args], {
      cwd,
      env: { ...machine.env, ...env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    let last = Buffer.alloc(0);
    child.stdout.on("data", (chunk) => {
      last = Buffer.concat([last, chunk.subarray(-4096)]).subarray(-4096);
    });
    const [errors, [exit]] = await Promise.all([text(child.stderr), once(child, "close")]);
    assert.equal(exit, code, `agent ${args.join(" ")} exited with ${exit}:\n${errors.slice(-2000)}`);
    end(JSON.parse(readFileSync(usage, "utf8")));
    return last + errors;
  }
}
