import { once } from "node:events";
import { createServer, type Server } from "node:net";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import type { PodApi } from "./api.ts";
import type { Manifests } from "./manifests.ts";
import { Pod, WrongAnswer } from "./pod.ts";
import type { KubernetesSettings } from "./settings.ts";

/** A port that does nothing but accept. */
export async function openCanary(host: string, port: number): Promise<Server> {
  const canary = createServer((visitor) => visitor.destroy());
  await once(canary.listen(port, host).unref(), "listening").catch((cause) => {
    const message = `The canary cannot listen: ${messageOf(cause)}. Check POD_IP and kubernetes.canary_port.`;
    throw new DrydockError("invalid", message, { cause });
  });
  return canary;
}

/**
 * The proof that pods have no network. Each pod's gate fails to reach the canary, on its own node and at its own
 * time. That counts only because a control pod, which differs from it in one label, did reach it.
 */
export class Isolation {
  /** By whether the pod's network is open. A failure is not kept. */
  readonly #checks = new Map<boolean, Promise<void>>();

  constructor(
    private readonly api: PodApi,
    private readonly manifests: Manifests,
    private readonly settings: KubernetesSettings,
    private readonly closing: AbortSignal,
  ) {}

  /** Before the runner takes a job, and again after any pod got through. */
  async prove(): Promise<void> {
    await this.vouchFor(this.#check(false));
  }

  /** Gives what a pod's start gives, provided that its gate means something. */
  async vouchFor<Result>(starting: Promise<Result>): Promise<Result> {
    const [control, started] = await Promise.allSettled([this.#check(true), starting]);
    if (started.status === "rejected") throw this.#refusal(started.reason, false);
    if (control.status === "rejected") throw this.#refusal(control.reason, true);
    return started.value;
  }

  #check(open: boolean): Promise<void> {
    const known = this.#checks.get(open);
    if (known) return known;
    const pod = new Pod(this.api, open ? "control" : "check", this.settings.start_seconds);
    const check = pod
      .create(this.manifests.canaryCheck(open), ({ state }) => state?.terminated, this.closing)
      .then(() => pod.delete());
    check.catch(() => this.#checks.delete(open));
    this.#checks.set(open, check);
    return check;
  }

  #refusal(error: unknown, open: boolean): unknown {
    if (!(error instanceof WrongAnswer)) return error;
    this.#checks.delete(false);
    const { canary_port: port, isolation_seconds: seconds } = this.settings;
    if (error.byNode) {
      const message = `A pod under the deny-all policy still reached its own node, ${error.node}, after ${seconds} s, so no job runs there. Set kubernetes.isolation to filter, or close the node to pods. If nothing on the nodes needs protecting, cloud metadata included, set kubernetes.own_node to open.`;
      return new DrydockError("forbidden", message);
    }
    const message = open
      ? `A control pod on the node ${error.node} could not reach the runner's port ${port}, so a sandbox's failure to would prove nothing. Let pods labelled drydock.network=open reach that port.`
      : `A pod on the node ${error.node} still reached the runner's port ${port} after ${seconds} s, so its network is open and no job runs there. Apply a deny-all NetworkPolicy to pods labelled drydock.network=closed or, if the cluster ignores policies, set kubernetes.isolation to filter.`;
    return new DrydockError("forbidden", message);
  }
}
