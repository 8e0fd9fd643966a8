import { DrydockError } from "../../protocol/errors.ts";

const ADVICE =
  "Turn on the cpu, memory and pids cgroup controllers. A rootless engine needs cgroup v2, and systemd must delegate " +
  "all three to its user: see https://docs.docker.com/engine/security/rootless/tips/";

/**
 * Docker drops a limit on memory or processes that it cannot set, and starts the container anyway.
 * Its warnings are read in place of `MemoryLimit`, which Podman denies under cgroup v2.
 */
export function requireLimits({ Warnings, PidsLimit }: { Warnings?: string[] | null; PidsLimit?: boolean }): void {
  const said = (Warnings ?? [])
    .filter((line) => /no (memory limit|cpu cfs quota) support|without cgroups/i.test(line))
    .map((line) => line.replace("WARNING: ", ""));
  if (PidsLimit === false) said.push("No pids limit support");
  if (said.length > 0)
    throw new DrydockError("invalid", `The engine cannot hold a sandbox to its limits (${said.join("; ")}). ${ADVICE}`);
}
