import { readFileSync } from "node:fs";
import { localPaths } from "../../cli/local/paths.ts";
import { readState } from "../../cli/local/state.ts";
import type { Machine } from "../support/agent.ts";

/** A process's resident memory, now and at its highest, in MiB. */
export function memoryOf(pid: number) {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const field = (name: string) => Number(new RegExp(`^${name}:\\s*(\\d+) kB`, "m").exec(status)![1]) / 1024;
  return { now: field("VmRSS"), peak: field("VmHWM") };
}

export const backgroundMemory = (machine: Machine) => memoryOf(readState(localPaths(machine.home))!.pid);
