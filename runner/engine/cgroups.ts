export const CGROUP_ADVICE =
  "Turn on the cpu, memory and pids cgroup controllers. A rootless engine needs cgroup v2, and systemd must delegate " +
  "all three to its user: see https://docs.docker.com/engine/security/rootless/tips/";

/** Docker refuses a container whose CPU limit it cannot set. */
export const refusesCpuLimit = (message: string) => message.includes("NanoCPUs can not be set");

/** A limit on memory it drops, and starts the container anyway. Only the warnings in its `info` tell of either. */
export function missingLimits({ Warnings }: { Warnings?: string[] | null }): string | undefined {
  const said = Warnings?.filter((line) => /no (memory limit|cpu cfs quota) support|without cgroups/i.test(line)) ?? [];
  if (said.length === 0) return undefined;
  return `The engine cannot hold a sandbox to its limits (${said.join("; ").replaceAll("WARNING: ", "")}). ${CGROUP_ADVICE}`;
}
