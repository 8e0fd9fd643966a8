import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type RunnerParts, Worker } from "../../runner/jobs/worker.ts";
import { createDockerSandboxes } from "../../runner/sandbox/docker/index.ts";
import { KubernetesSettings } from "../../runner/sandbox/kubernetes/settings.ts";
import type { SandboxesOptions } from "../../runner/sandbox/sandboxes.ts";
import { keepCaches } from "../caches/keeper.ts";
import { certificatesIn } from "../config/operator.ts";
import type { Config } from "../config/schema.ts";
import type { Monitoring } from "./monitoring.ts";

type Options = Pick<RunnerParts, "client" | "name" | "slots" | "labels" | "providers" | "local" | "log"> & {
  home: string;
  kubernetes?: Config["kubernetes"];
  expected?: SandboxesOptions["expected"];
  monitoring?: Monitoring;
};

/** How long a tool call may go on once the runner has been asked to stop. */
const GRACE_MS = 20_000;
const CLOSE_MS = 30_000;

/** Sandboxes leave through the proxy, and trust the authorities, that this process does. */
function companyNetwork(): RunnerParts["network"] {
  const { https_proxy, HTTPS_PROXY, no_proxy, NO_PROXY, NODE_EXTRA_CA_CERTS } = process.env;
  // Node has already warned of a file that it cannot use, and goes on without it.
  const certificates = NODE_EXTRA_CA_CERTS && certificatesIn(NODE_EXTRA_CA_CERTS);
  return {
    upstream: https_proxy || HTTPS_PROXY || undefined,
    noProxy: no_proxy || NO_PROXY,
    extraCa: certificates ? [certificates] : [],
  };
}

async function sandboxesFor({
  home,
  kubernetes,
  expected,
  log,
}: Pick<Options, "home" | "kubernetes" | "expected" | "log">) {
  if (!kubernetes) return createDockerSandboxes({ home, log });
  const { createKubernetesSandboxes, ownPod } = await import("../../runner/sandbox/kubernetes/index.ts");
  return createKubernetesSandboxes(KubernetesSettings.parse(kubernetes), ownPod(), { log, expected });
}

/** Runs jobs until `stopped` resolves, then hands them over and removes its containers. */
export async function runRunner(
  { home, kubernetes, expected, client, monitoring, ...options }: Options,
  stopped: Promise<void>,
): Promise<void> {
  const sandboxes = await sandboxesFor({ home, kubernetes, expected, log: options.log });
  const stopKeeping = keepCaches(home, sandboxes, options.log);
  const worker = new Worker({
    ...options,
    client: client.with({ patienceMs: Number.POSITIVE_INFINITY }),
    sandboxes,
    mirrors: join(home, "mirrors"),
    network: companyNetwork(),
  });
  monitoring?.readyWhen(() => worker.isReady);
  try {
    await Promise.race([worker.work(), stopped]);
  } finally {
    stopKeeping();
    await worker.drain(GRACE_MS);
    // An engine that hangs must not hold the process: what it leaves is reaped at the next start.
    await Promise.race([sandboxes.close(), sleep(CLOSE_MS, undefined, { ref: false })]);
  }
}
