import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Backend, ContainerSpec, SandboxLog } from "./backend.ts";
import { Toolbox, type ToolboxSettings } from "./toolbox.ts";

export const MAX_VOLUMES = 16;

export type Shape = Omit<ContainerSpec, "volume">;

interface Waiting {
  spec: ContainerSpec;
  /** Its volume is empty and belongs to no key. */
  spare: boolean;
  toolbox: Promise<Toolbox | undefined>;
}

const sameShape = (a: Shape, b: Shape) => a.digest === b.digest && isDeepStrictEqual(a.limits, b.limits);
const newVolume = () => `drydock-${randomBytes(8).toString("hex")}`;

/** The volumes of one runner, and the started, never-used containers that wait on them. */
export class Pool {
  /** Oldest first, and at most one on each volume. */
  #waiting: Waiting[] = [];
  readonly #claimed = new Set<string>();
  /** By volume: the used container on it, until that is surely gone. */
  readonly #leaving = new Map<string, Toolbox>();
  readonly #chores = new Set<Promise<unknown>>();
  readonly #closing = new AbortController();

  constructor(
    private readonly backend: Backend,
    private readonly options: ToolboxSettings & { size: number; log: SandboxLog },
  ) {}

  /** Gives a volume that no other sandbox has, until `giveBack` or `discard`. */
  claim(key: string, shape: Shape): { volume: string; known: boolean } {
    const { ledger } = this.backend;
    const known = ledger.list().find((entry) => entry.key === key && !this.#claimed.has(entry.volume))?.volume;
    const spare = known ? undefined : this.#waiting.find((each) => each.spare && sameShape(each.spec, shape));
    if (spare) spare.spare = false;
    const volume = known ?? spare?.spec.volume ?? newVolume();
    this.#claimed.add(volume);
    return { volume, known: known !== undefined };
  }

  /** Gives a container on a claimed volume, once no earlier one can write to it. */
  async take(spec: ContainerSpec, signal: AbortSignal): Promise<Toolbox> {
    const waiting = this.#withdraw(spec.volume);
    const fits = waiting && sameShape(waiting.spec, spec);
    if (waiting && !fits) this.#dismiss(waiting);
    const warm = fits ? await waiting.toolbox : undefined;
    const toolbox =
      warm && !warm.fate ? warm : await this.#start(spec, AbortSignal.any([signal, this.#closing.signal]));
    try {
      await this.#vacate(spec.volume);
      return toolbox;
    } catch (error) {
      this.#chore("remove a container", toolbox.remove());
      throw error;
    }
  }

  /** Removes a used container. Nothing waits for that but the next user of its volume. */
  retire(toolbox: Toolbox, volume: string): void {
    this.#leaving.set(volume, toolbox);
    this.#chore("remove a container", this.#vacate(volume));
  }

  /** Starts the container that the volume's next session, or a replacement, will want. */
  keepSuccessor(spec: ContainerSpec): void {
    this.#warm(spec, false);
  }

  /** Starts a container on an empty volume, for a key that has none. */
  keepSpare({ digest, limits }: Shape): void {
    const spare = this.#waiting.find((each) => each.spare);
    if (spare && sameShape(spare.spec, { digest, limits })) return;
    if (spare) this.#evict(spare);
    if (this.options.size > 1) this.#warm({ digest, limits, volume: newVolume() }, true);
  }

  giveBack(claimed: string): void {
    this.#claimed.delete(claimed);
    for (const { volume } of this.backend.ledger.list().slice(MAX_VOLUMES)) {
      if (!this.#claimed.has(volume)) this.discard(volume);
    }
  }

  discard(volume: string): void {
    this.backend.ledger.forget(volume);
    this.#claimed.delete(volume);
    const waiting = this.#withdraw(volume);
    const unused = Promise.all([waiting && this.#dismiss(waiting), this.#vacate(volume)]);
    this.#chore(
      "remove a volume",
      unused.then(() => this.backend.removeVolume(volume)),
    );
  }

  stopStarting(): void {
    this.#closing.abort(new Error("The runner is shutting down."));
  }

  async close(): Promise<void> {
    for (const waiting of this.#waiting) this.#evict(waiting);
    while (this.#chores.size > 0) await Promise.all(this.#chores);
  }

  async #vacate(volume: string): Promise<void> {
    const toolbox = this.#leaving.get(volume);
    await toolbox?.remove();
    if (this.#leaving.get(volume) === toolbox) this.#leaving.delete(volume);
  }

  #start(spec: ContainerSpec, signal: AbortSignal): Promise<Toolbox> {
    return Toolbox.start(this.backend, spec, this.options, signal);
  }

  #warm(spec: ContainerSpec, spare: boolean): void {
    const { signal } = this.#closing;
    if (this.options.size === 0 || signal.aborted) return;
    if (this.#waiting.some((each) => each.spec.volume === spec.volume)) return;
    const oldest = this.#waiting.length >= this.options.size && this.#waiting.find((each) => !each.spare);
    if (oldest) this.#evict(oldest);
    const starting = this.#start(spec, signal).catch((error) => (signal.aborted ? undefined : Promise.reject(error)));
    this.#waiting.push({ spec, spare, toolbox: this.#chore("start a container for the pool", starting) });
  }

  #withdraw(volume: string): Waiting | undefined {
    const waiting = this.#waiting.find((each) => each.spec.volume === volume);
    this.#waiting = this.#waiting.filter((each) => each !== waiting);
    return waiting;
  }

  #evict(waiting: Waiting): void {
    if (waiting.spare) this.discard(waiting.spec.volume);
    else this.#dismiss(this.#withdraw(waiting.spec.volume) ?? waiting);
  }

  #dismiss({ toolbox }: Waiting): Promise<void> {
    return this.#chore(
      "remove a container",
      toolbox.then((started) => started?.remove()),
    );
  }

  /** Work that `close` waits for. A failure is logged, and gives undefined. */
  #chore<Result>(what: string, work: Promise<Result>): Promise<Result | undefined> {
    const chore = work
      .catch((error) => void this.options.log.warn({ err: error }, `Could not ${what}.`))
      .finally(() => this.#chores.delete(chore));
    this.#chores.add(chore);
    return chore;
  }
}
