import { DrydockError } from "../../protocol/errors.ts";

const ADVICE =
  "Turn on the cpu, memory and pids cgroup controllers. A rootless engine needs cgroup v2, and systemd must delegate " +
  "all three to its user: see https://docs.docker.com/engine/security/rootless/tips/";

export interface EngineInfo {
  NCPU: number;
  Warnings?: string[] | null;
  MemoryLimit?: boolean;
  PidsLimit?: boolean;
  CgroupVersion?: string;
  /** Only Podman has it. */
  Rootless?: boolean;
}

/** An engine drops a limit on memory or processes that it cannot set, and starts the container anyway. */
export function missingLimits({ Warnings, MemoryLimit, PidsLimit, CgroupVersion, Rootless }: EngineInfo): string[] {
  const warned = (Warnings ?? [])
    .filter((line) => /no (memory limit|cpu cfs quota) support|without cgroups/i.test(line))
    .map((line) => line.replace("WARNING: ", ""));
  const missing = new Set(warned);
  if (PidsLimit === false) missing.add("No pids limit support");
  // Podman gives no warnings, and under cgroup v2 it denies a memory limit that it does set.
  if (CgroupVersion === "1" && MemoryLimit === false) missing.add("No memory limit support");
  if (CgroupVersion === "1" && Rootless) missing.add("Rootless on cgroup v1");
  return [...missing];
}

export function requireLimits(info: EngineInfo): void {
  const missing = missingLimits(info).join("; ");
  if (missing)
    throw new DrydockError("invalid", `The engine cannot hold a sandbox to its limits (${missing}). ${ADVICE}`);
}
