import { setTimeout as sleep } from "node:timers/promises";
import { CoreV1Api, Exec, KubeConfig, type V1Pod, Watch } from "@kubernetes/client-node";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import { unlessAborted } from "../../unless-aborted.ts";
import { type Execution, execute } from "./exec.ts";

const REQUEST_MS = 20_000;
const ATTEMPTS = 5;
const CONFLICT_PAUSE_MS = 100;
const BUSY_PAUSE_MS = 1000;

const statusOf = (error: unknown) => (error as { code?: unknown }).code;

function explained(cause: unknown): DrydockError {
  const { body, message } = cause as { body?: unknown; message?: string };
  const said: string | undefined = typeof body === "string" && body.startsWith("{") && JSON.parse(body).message;
  const next = "Check the runner's Role and `kubernetes` settings, and the namespace's quota";
  const text = `Kubernetes did not do what the runner asked: ${said || message || messageOf(cause)}. ${next}.`;
  return new DrydockError("unavailable", text, { cause });
}

/** The wait before asking again, if the server has turned a request away for now, with nothing done. */
function pauseAfter(error: unknown): number | undefined {
  const { code, body, headers } = error as { code?: unknown; body?: unknown; headers?: Record<string, string> };
  if (code === 429) return Number(headers?.["retry-after"] ?? BUSY_PAUSE_MS / 1000) * 1000;
  // Pods that are made together race to update their namespace's quota.
  if (code === 409 && String(body).includes("resourcequotas")) return Math.random() * CONFLICT_PAUSE_MS;
  return undefined;
}

async function persist<Result>(send: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await send();
    } catch (error) {
      const pause = pauseAfter(error);
      if (pause === undefined || attempt === ATTEMPTS) throw error;
      await sleep(pause, undefined, { signal });
    }
  }
}

/** The pods of one namespace. Each request ends in bounded time, and fails with the cause. */
export class PodApi {
  readonly #core: CoreV1Api;
  readonly #config = new KubeConfig();

  constructor(private readonly namespace: string) {
    this.#config.loadFromDefault();
    this.#core = this.#config.makeApiClient(CoreV1Api);
  }

  async create(body: V1Pod): Promise<void> {
    await this.#bounded(() => this.#core.createNamespacedPod({ namespace: this.namespace, body }));
  }

  read(name: string): Promise<V1Pod | undefined> {
    return this.#unlessMissing(() => this.#core.readNamespacedPod({ namespace: this.namespace, name }));
  }

  async delete(name: string): Promise<void> {
    await this.#unlessMissing(() => this.#core.deleteNamespacedPod({ namespace: this.namespace, name }));
  }

  async deleteAll(labelSelector: string): Promise<void> {
    await this.#bounded(() => this.#core.deleteCollectionNamespacedPod({ namespace: this.namespace, labelSelector }));
  }

  exec(name: string, command: string[]): Promise<Execution> {
    return this.#bounded(() => execute(new Exec(this.#config), this.namespace, name, command));
  }

  /** The pod as it is now and after each change, until it is gone. */
  async *follow(name: string, signal: AbortSignal): AsyncGenerator<V1Pod> {
    for (let pod = await this.read(name); pod && !pod.metadata?.deletionTimestamp; ) {
      yield pod;
      pod = await this.#nextVersion(name, pod, signal);
    }
  }

  async #nextVersion(name: string, { metadata }: V1Pod, signal: AbortSignal): Promise<V1Pod | undefined> {
    const query = { fieldSelector: `metadata.name=${name}`, resourceVersion: metadata?.resourceVersion };
    let watch: Promise<AbortController> | undefined;
    const change = new Promise<V1Pod | undefined>((resolve, reject) => {
      watch = new Watch(this.#config).watch(
        `/api/v1/namespaces/${this.namespace}/pods`,
        query,
        (type, pod) => resolve(type === "MODIFIED" ? pod : undefined),
        (error) => {
          if (error?.statusCode === 429) setTimeout(resolve, BUSY_PAUSE_MS, undefined);
          else if (error?.statusCode) reject(explained(error));
          else resolve(undefined);
        },
      );
    });
    try {
      // A watch may end at any time.
      return (await unlessAborted(change, signal)) ?? (await this.read(name));
    } finally {
      void watch?.then((watching) => watching.abort());
    }
  }

  #unlessMissing<Result>(send: () => Promise<Result>): Promise<Result | undefined> {
    return this.#bounded(() => send().catch((error) => (statusOf(error) === 404 ? undefined : Promise.reject(error))));
  }

  #bounded<Result>(send: () => Promise<Result>): Promise<Result> {
    const late = AbortSignal.timeout(REQUEST_MS);
    return unlessAborted(persist(send, late), late).catch((error) => Promise.reject(explained(error)));
  }
}
