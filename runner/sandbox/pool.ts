import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Backend, ContainerSpec, SandboxLog } from "./backend.ts";
import { type CacheLimits, chooseEvictions, type Freed } from "./eviction.ts";
import type { SandboxRequest } from "./sandbox.ts";
import { Toolbox, type ToolboxSettings } from "./toolbox.ts";

export const MAX_VOLUMES = 16;

export type Shape = Omit<ContainerSpec, "volume">;

interface Waiting {
  spec: ContainerSpec;
  /** Its volume is new, and belongs to no key. */
  spare: boolean;
  toolbox: Promise<Toolbox | undefined>;
  /** Once it has been asked for a survey, which writes to the volume's records. */
  surveyor?: Toolbox;
}

interface PoolOptions extends ToolboxSettings {
  size: number;
  spares?: number | undefined;
  keptVolumes?: number | undefined;
  log: SandboxLog;
}

const sameShape = (a: Shape, b: Shape) =>
  a.digest === b.digest && a.seed === b.seed && isDeepStrictEqual(a.limits, b.limits);
const newVolume = () => `drydock-${randomBytes(8).toString("hex")}`;

/** The volumes of one runner, and the started, never-used containers that wait on them. */
export class Pool {
  /** Oldest first, and at most one on each volume. */
  #waiting: Waiting[] = [];
  /** Each with its seed. */
  readonly #claimed = new Map<string, string | undefined>();
  /** By volume: the used container on it, until that is surely gone. */
  readonly #leaving = new Map<string, Toolbox>();
  readonly #chores = new Set<Promise<unknown>>();
  readonly #closing = new AbortController();

  constructor(
    private readonly backend: Backend,
    private readonly options: PoolOptions,
  ) {}

  /** Gives a volume that no other sandbox has, until `giveBack`, `seal` or `discard`. */
  claim({ digest, limits, volumeKey, seedKey }: SandboxRequest): { spec: ContainerSpec; known: boolean } {
    const { ledger } = this.backend;
    const entries = ledger.list();
    const known = entries.find(({ volume, key, sealed }) => key === volumeKey && !sealed && !this.#claimed.has(volume));
    const seed = entries.find(({ volume, key, sealed }) => sealed && (known ? volume === known.seed : key === seedKey));
    if (seed) ledger.record(seed.volume, seed.key, seed);
    const shape = { digest, limits, seed: seed?.volume };
    const spare = known ? undefined : this.#waiting.find((each) => each.spare && sameShape(each.spec, shape));
    if (spare) spare.spare = false;
    const volume = known?.volume ?? spare?.spec.volume ?? newVolume();
    this.#claimed.set(volume, shape.seed);
    return { spec: { ...shape, volume }, known: known !== undefined };
  }

  /** Gives a container on a claimed volume, once no earlier one can write to it. */
  async take(spec: ContainerSpec, signal: AbortSignal): Promise<Toolbox> {
    const waiting = this.#withdraw(spec.volume);
    const fits = waiting && sameShape(waiting.spec, spec);
    if (waiting && !fits) this.#dismiss(waiting);
    const warm = fits ? await waiting.toolbox : undefined;
    if (warm?.fate && waiting?.surveyor) this.retire(warm, spec.volume);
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
    if (this.backend.ledger.list().some(({ volume }) => volume === spec.volume)) this.#warm(spec, false);
  }

  /** Has the successor on a volume that was given back look it over, once nothing else can write to it. */
  survey(volume: string): void {
    const waiting = this.#waiting.find((each) => each.spec.volume === volume);
    if (!waiting) return;
    Promise.all([waiting.toolbox, this.#vacate(volume)])
      .then(([toolbox]) => {
        if (!toolbox || !this.#waiting.includes(waiting)) return;
        waiting.surveyor = toolbox;
        return toolbox.survey();
      })
      // The restore then does the same work, and reports what is wrong.
      .catch(() => {});
  }

  /** Starts containers on new volumes, for keys that have none. As many wait on empty volumes as on a seed. */
  keepSpare({ digest, limits, seed }: Shape): void {
    const { size, spares = 1 } = this.options;
    let wanted = Math.min(spares, size - 1);
    for (const spare of this.#waiting.filter((each) => each.spare && !each.spec.seed === !seed)) {
      if (sameShape(spare.spec, { digest, limits, seed })) wanted--;
      else this.#evict(spare);
    }
    for (; wanted > 0; wanted--) this.#warm({ digest, limits, seed, volume: newVolume() }, true);
  }

  giveBack(claimed: string): void {
    this.#claimed.delete(claimed);
    const workspaces = this.backend.ledger.list().filter(({ sealed }) => !sealed);
    const { keptVolumes = MAX_VOLUMES } = this.options;
    for (const { volume } of workspaces.slice(keptVolumes)) if (!this.#claimed.has(volume)) this.discard(volume);
  }

  /** Makes a claimed volume a seed, once no container is on it. If that fails, it is discarded. */
  async seal(volume: string, key: string): Promise<void> {
    try {
      await this.#empty(volume);
      this.backend.ledger.record(volume, key, { sealed: true });
      this.#claimed.delete(volume);
    } catch (error) {
      this.options.log.warn({ err: error }, "Could not seal a volume.");
      this.discard(volume);
    }
  }

  discard(volume: string): void {
    this.#chore("remove a volume", this.#remove(volume));
  }

  async prune(limits: CacheLimits, sizes: Map<string, number>): Promise<Freed[]> {
    const inUse = new Set([...this.#claimed].flat());
    const caches = this.backend.ledger.list().map(({ volume: name, seed, sealed, usedAt }) => {
      return { name, over: seed, sealed, usedAt, bytes: sizes.get(name) ?? 0, inUse: inUse.has(name) };
    });
    const chosen = chooseEvictions(caches, limits, Date.now());
    const seeds = new Set<string | undefined>(chosen.flatMap(({ name, sealed }) => (sealed ? name : [])));
    for (const waiting of this.#waiting) if (waiting.spare && seeds.has(waiting.spec.seed)) this.#evict(waiting);
    const remove = ({ name, sealed, bytes }: (typeof chosen)[number], after?: Promise<unknown>) => {
      const freed: Freed = { kind: sealed ? "set-up result" : "workspace volume", bytes };
      return this.#chore(
        "remove a volume",
        this.#remove(name, after).then(() => freed),
      );
    };
    const workspaces = chosen.filter(({ sealed }) => !sealed).map((cache) => remove(cache));
    // A seed goes after all that lay on it.
    const cleared = Promise.all(this.#chores);
    const results = chosen.filter(({ sealed }) => sealed).map((cache) => remove(cache, cleared));
    return (await Promise.all([...workspaces, ...results])).flatMap((freed) => freed ?? []);
  }

  stopStarting(): void {
    this.#closing.abort(new Error("The runner is shutting down."));
  }

  async close(): Promise<void> {
    for (const waiting of this.#waiting) this.#evict(waiting);
    while (this.#chores.size > 0) await Promise.all(this.#chores);
  }

  /** From the moment of the call, nobody can claim the volume. */
  async #remove(volume: string, after?: Promise<unknown>): Promise<void> {
    this.backend.ledger.forget(volume);
    this.#claimed.delete(volume);
    await Promise.all([this.#empty(volume), after]);
    await this.backend.removeVolume(volume);
  }

  async #empty(volume: string): Promise<void> {
    const waiting = this.#withdraw(volume);
    await Promise.all([waiting && this.#dismiss(waiting), this.#vacate(volume)]);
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

  #dismiss({ spec, toolbox, surveyor }: Waiting): Promise<void> {
    if (surveyor) this.#leaving.set(spec.volume, surveyor);
    return this.#chore(
      "remove a container",
      surveyor ? this.#vacate(spec.volume) : toolbox.then((started) => started?.remove()),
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
