import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1ContainerStatus, V1Pod } from "@kubernetes/client-node";
import { DrydockError } from "../../../protocol/errors.ts";
import { MiB } from "../../../protocol/limits.ts";
import { printableLine } from "../../engine/progress.ts";
import type { PodApi } from "./api.ts";
import { LAUNCH, NODE_ANSWERED, WRONG_ANSWER } from "./gate.ts";

const LAUNCH_MS = 20_000;
const RETRY_MS = 500;

const NO_IMAGE = /^(ErrImagePull|ImagePullBackOff|ErrImageNeverPull|InvalidImageName)$/;
const NO_CONTAINER = /^CreateContainer(Config)?Error$/;

/** Dialling the canary did not end as it should have. */
export class WrongAnswer extends Error {
  constructor(
    readonly node: string,
    readonly byNode: boolean,
  ) {
    super();
  }
}

/** The node has the image, but its runtime would not make a container of it. */
export class NoContainer extends DrydockError {}

const statusesOf = ({ status }: V1Pod) => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];
const endOf = ({ state, lastState }: V1ContainerStatus) => state?.terminated ?? lastState?.terminated;
const shortly = (text = "") => printableLine(text).slice(-500);

/** Throws what keeps a pod from ever starting. */
function refuseIfStuck(pod: V1Pod): void {
  for (const container of statusesOf(pod)) {
    const { reason = "", message } = container.state?.waiting ?? {};
    if (NO_IMAGE.test(reason)) {
      const next = "Check its name, and kubernetes.image_pull_secrets";
      throw new DrydockError("not_found", `The node could not get ${container.image}: ${shortly(message)}. ${next}.`);
    }
    if (NO_CONTAINER.test(reason))
      throw new NoContainer("invalid", `A pod of ${container.image} cannot be made: ${shortly(message)}.`);
    const end = container.name === "gate" ? endOf(container) : undefined;
    const byNode = end?.exitCode === NODE_ANSWERED;
    if (byNode || end?.exitCode === WRONG_ANSWER) throw new WrongAnswer(pod.spec?.nodeName ?? "", byNode);
    if (!end?.exitCode) continue;
    const next = "Check that kubernetes.toolbox_image is of the runner's version, and that the node is fit for it";
    throw new DrydockError("unavailable", `A pod's gate failed: ${shortly(end.message ?? end.reason)}. ${next}.`);
  }
}

/** One pod that the runner makes. */
export class Pod {
  readonly name: string;

  constructor(
    private readonly api: PodApi,
    kind: string,
    private readonly startSeconds: number,
  ) {
    this.name = `drydock-${kind}-${randomBytes(6).toString("hex")}`;
  }

  /** Makes the pod, and waits until `reached` gives something. A failure leaves no pod. */
  async create<Result>(
    manifest: V1Pod,
    reached: (main: V1ContainerStatus) => Result | undefined,
    signal: AbortSignal,
  ): Promise<Result> {
    signal.throwIfAborted();
    const late = AbortSignal.timeout(this.startSeconds * 1000);
    let obstacle = "it was deleted";
    try {
      await this.api.create({ ...manifest, metadata: { ...manifest.metadata, name: this.name } });
      for await (const pod of this.api.follow(this.name, AbortSignal.any([signal, late]))) {
        refuseIfStuck(pod);
        const { containerStatuses = [], conditions = [], phase, message } = pod.status ?? {};
        // A cluster may add containers of its own, and lists them all by name.
        const main = containerStatuses.find(({ name }) => name === manifest.spec?.containers[0]?.name);
        const result = main && reached(main);
        if (result !== undefined) return result;
        const unmet = conditions.find((each) => each.status === "False" && each.message);
        obstacle = shortly(message ?? (main && endOf(main)?.message) ?? unmet?.message ?? phase);
        if (phase === "Failed" || main?.restartCount) break;
      }
      throw new DrydockError("unavailable", `The pod ${this.name} did not start: ${obstacle}. See its events.`);
    } catch (error) {
      await this.delete().catch(() => {});
      if (!late.aborted) throw error;
      const next = "Check the cluster's room and the pods' placement, or raise kubernetes.start_seconds";
      throw new DrydockError("invalid", `A pod did not start in ${this.startSeconds} s: ${obstacle}. ${next}.`);
    }
  }

  /** The image's variables, without those that Kubernetes adds. */
  async imageEnv(): Promise<Record<string, string>> {
    const entries = (await this.#launch("env")).split("\0").filter((entry) => entry.includes("="));
    const own = entries.filter((entry) => !/^(KUBERNETES_(SERVICE_|PORT)|HOSTNAME=|HOME=)/.test(entry));
    return Object.fromEntries(own.map((entry) => entry.split(/=(.*)/s, 2)));
  }

  /** Leaves no process and no temporary file. False if the pod is gone, or had to be deleted to be sure of that. */
  async clear(): Promise<boolean> {
    const late = AbortSignal.timeout(this.startSeconds * 1000);
    // A container that was killed whole is restarted, and for a while its status still says that it runs.
    for (; !late.aborted; await sleep(RETRY_MS)) {
      const [pod, cleared] = await Promise.allSettled([this.api.read(this.name), this.#launch("clear")]);
      if (pod.status === "rejected") continue;
      if (!pod.value || pod.value.metadata?.deletionTimestamp || pod.value.status?.phase === "Failed") break;
      if (cleared.status === "fulfilled") return true;
    }
    await this.delete();
    return false;
  }

  delete(): Promise<void> {
    return this.api.delete(this.name);
  }

  async #launch(mode: string): Promise<string> {
    const { stdout, stderr, ended, hangUp } = await this.api.exec(this.name, [LAUNCH, mode]);
    const timer = setTimeout(hangUp, LAUNCH_MS);
    let output = "";
    for await (const text of stdout.setEncoding("utf8")) {
      if (output.length > MiB) hangUp();
      else output += text;
    }
    const failure = await ended;
    clearTimeout(timer);
    if (failure) throw new DrydockError("unavailable", `The pod ${this.name} failed: ${shortly(stderr() || failure)}.`);
    return output;
  }
}
