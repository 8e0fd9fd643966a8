import type { Duplex } from "node:stream";
import { DrydockError, isKind, messageOf } from "../../protocol/errors.ts";
import { unlessAborted } from "../unless-aborted.ts";
import type { ContainerSpec, Ledger } from "./backend.ts";
import type { Pool } from "./pool.ts";
import { type ReleaseOptions, type Sandbox, SandboxLost, type SandboxRequest } from "./sandbox.ts";
import { DiedStarting, type Toolbox } from "./toolbox.ts";

/** The pool is refilled once a session has made no call for this long: it is then waiting for its model. */
const QUIET_MS = 1000;

/** A container can die while it starts, or in the pool unnoticed. */
const START_TRIES = 3;

/** One session's hold on a volume, and whichever container is on it now. */
export class SessionSandbox implements Sandbox {
  readonly reused: boolean;
  readonly #spec: ContainerSpec;
  readonly #released = new AbortController();
  readonly #quiet: NodeJS.Timeout;
  #worthKeeping: boolean;
  #toolbox: Toolbox | undefined;
  #starting: Promise<Toolbox> | undefined;
  #release: Promise<void> | undefined;
  #volumeId: string | undefined;
  #calls = 0;

  constructor(
    private readonly pool: Pool,
    private readonly ledger: Ledger,
    private readonly request: SandboxRequest,
    private readonly onReleased: () => void,
  ) {
    const { spec, known } = pool.claim(request);
    this.#spec = spec;
    this.reused = known;
    this.#worthKeeping = known;
    this.#quiet = setTimeout(() => this.#refill(), QUIET_MS).unref();
  }

  /** The living container, or a new one. */
  async toolbox(): Promise<Toolbox> {
    this.#released.signal.throwIfAborted();
    if (this.#toolbox && !this.#toolbox.fate) return this.#toolbox;
    this.#starting ??= this.#startPersistently().finally(() => {
      this.#starting = undefined;
    });
    return this.#starting;
  }

  readonly call: Sandbox["call"] = async (name, input, result, options = {}) => {
    let toolbox: Toolbox | undefined;
    this.#calls++;
    try {
      toolbox = await unlessAborted(this.toolbox(), options.signal);
      return await toolbox.call(name, input, result, options);
    } catch (cause) {
      const error = toolbox?.fate && !options.signal?.aborted ? this.#loss(toolbox.fate, cause) : (cause as Error);
      options.upload?.destroy();
      // The reader of a download that failed must not take it for a whole one.
      options.download?.on("error", () => {}).destroy(error);
      throw error;
    } finally {
      this.#calls--;
      this.#quiet.refresh();
    }
  };

  async dial(port: number): Promise<Duplex> {
    return (await this.toolbox()).dial(port);
  }

  release(options: ReleaseOptions = {}): Promise<void> {
    this.#release ??= this.#end(options).finally(this.onReleased);
    return this.#release;
  }

  async #startPersistently(): Promise<Toolbox> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.#start();
      } catch (error) {
        const passing = isKind(error, "unavailable") || error instanceof DiedStarting;
        if (!passing || tries === START_TRIES || this.#released.signal.aborted) throw error;
      }
    }
  }

  async #start(): Promise<Toolbox> {
    const { volume } = this.#spec;
    this.#retire();
    const toolbox = await this.pool.take(this.#spec, this.#released.signal);
    if (this.#volumeId && this.#volumeId !== toolbox.volumeId) this.#loseVolume(toolbox);
    try {
      this.#released.signal.throwIfAborted();
      await toolbox.begin(this.request);
    } catch (cause) {
      this.pool.retire(toolbox, volume);
      await toolbox.remove();
      this.#released.signal.throwIfAborted();
      const next = "Check that the engine has disk space, then try again.";
      throw new DrydockError("unavailable", `The sandbox could not be set up: ${messageOf(cause)}. ${next}`, { cause });
    }
    this.#toolbox = toolbox;
    this.#volumeId = toolbox.volumeId;
    this.#worthKeeping = true;
    this.ledger.record(volume, this.request.volumeKey, { seed: this.#spec.seed });
    this.#quiet.refresh();
    return toolbox;
  }

  #loseVolume(stranger: Toolbox): never {
    const error = new DrydockError("conflict", "The sandbox's pod was evicted or deleted, and its files with it.");
    this.pool.retire(stranger, this.#spec.volume);
    this.#released.abort(error);
    this.request.onVolumeLost?.(error);
    throw error;
  }

  #refill(): void {
    if (this.#calls > 0 || !this.#toolbox) return;
    this.pool.keepSuccessor(this.#spec);
    this.pool.keepSpare(this.#spec);
  }

  #retire(): void {
    if (this.#toolbox) this.pool.retire(this.#toolbox, this.#spec.volume);
    this.#toolbox = undefined;
  }

  #loss(fate: string, cause: unknown): Error {
    if (this.#released.signal.aborted) return this.#released.signal.reason;
    return new SandboxLost(
      "unavailable",
      `The sandbox stopped during this call: ${fate}. The call may have had effects. The next call gets a new ` +
        "sandbox with the workspace and home folder intact, but without /tmp and running processes.",
      { cause },
    );
  }

  async #end({ discardVolume, sealAs }: ReleaseOptions): Promise<void> {
    this.#released.abort(new DrydockError("conflict", "The sandbox has been released."));
    if (this.#starting) await this.#starting.catch(() => {});
    clearTimeout(this.#quiet);
    const worked = this.#toolbox !== undefined;
    this.#retire();
    if (sealAs) return this.pool.seal(this.#spec.volume, sealAs);
    if (discardVolume || !this.#worthKeeping) return this.pool.discard(this.#spec.volume);
    this.pool.giveBack(this.#spec.volume);
    if (!worked) return;
    this.pool.keepSuccessor(this.#spec);
    this.pool.survey(this.#spec.volume);
    this.pool.keepSpare(this.#spec);
  }
}
