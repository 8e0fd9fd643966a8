import { EventEmitter } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Exit, Shell } from "./launcher.ts";
import { Ends, type Excerpt, OutputFile } from "./output.ts";
import { signalFamily } from "./processes.ts";

const GRACE_MS = 500;
/** How long output may trail the shell's exit, as with `> >(tee log)`, when something still holds the pipe. */
const LINGER_MS = 30;

export type StopReason = "timeout" | "killed" | "output" | "processes" | "memory" | "disk";

interface Ending extends Exit {
  stopped: StopReason | null;
  /** The value of the limit that `stopped` names. */
  limit: number | null;
}

interface Report extends Excerpt {
  /** The file that holds the whole output, when that is long. */
  file: string | null;
  /** Null while the command runs. */
  ending: Ending | null;
}

interface CommandOptions {
  outputFolder: string;
  maxOutputBytes: number;
  limitOf(reason: StopReason): number | null;
  /** The last chance to find that the command ran into a limit. */
  beforeEnd(exit: Exit): Promise<void>;
}

/** One command, from its start until its shell has exited. What it leaves running may go on. */
export class Command extends EventEmitter<{ output: [Buffer]; end: [] }> {
  readonly ended: Promise<void>;
  ending: Ending | null = null;
  /** A limit that the sandbox reached while this ran, without this being stopped for it. */
  witnessed: StopReason | null = null;
  readonly #unread = new Ends();
  #reportedEnd = false;
  #stopped: StopReason | null = null;
  readonly #file: OutputFile;

  constructor(
    readonly shell: Shell,
    readonly text: string,
    private readonly options: CommandOptions,
  ) {
    super();
    this.#file = new OutputFile(options.outputFolder);
    let printed = 0;
    shell.output.on("data", (chunk: Buffer) => {
      const room = options.maxOutputBytes - printed;
      printed += chunk.length;
      if (room > 0 && !this.ending) this.#record(chunk.subarray(0, room));
      if (room >= 0 && chunk.length > room) this.stop("output");
    });
    this.ended = this.#end();
  }

  get hasUnread(): boolean {
    return this.#unread.changed;
  }

  /** Gives the output since the last report. */
  report(): Report {
    const file = this.#reportedEnd ? null : this.#file.saved;
    this.#reportedEnd = this.ending !== null;
    return { ...this.#unread.take(this.#reportedEnd), file, ending: this.ending };
  }

  stop(reason: StopReason): void {
    this.#stopped ??= reason;
    signalFamily(this.shell, "SIGKILL");
  }

  /** Leaves the command a moment to clean up, such as to remove a lock file. */
  async stopGently(reason: StopReason): Promise<void> {
    this.#stopped ??= reason;
    signalFamily(this.shell, "SIGTERM");
    await this.#outputClosed(GRACE_MS);
    this.stop(reason);
    await this.ended;
  }

  #record(chunk: Buffer): void {
    this.#unread.add(chunk);
    this.#file.add(chunk);
    this.emit("output", chunk);
  }

  async #outputClosed(patienceMs: number): Promise<void> {
    const { output } = this.shell;
    if (output.destroyed) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise((resolve) => {
      output.once("close", resolve);
      // On a busy machine the timer can be due before the pipe was read.
      timer = setTimeout(() => nextTurn().then(resolve), patienceMs);
    });
    clearTimeout(timer);
  }

  async #end(): Promise<void> {
    const exit = await this.shell.exited;
    await this.#outputClosed(this.#stopped ? GRACE_MS : LINGER_MS);
    await this.options.beforeEnd(exit);
    // What ignored SIGTERM must be gone before anybody hears that the command has ended.
    if (this.#stopped) this.stop(this.#stopped);
    const stopped = this.#stopped ?? this.witnessed;
    this.ending = { ...exit, stopped, limit: stopped && this.options.limitOf(stopped) };
    this.shell.input?.destroy();
    this.#file.close();
    this.emit("end");
  }
}
