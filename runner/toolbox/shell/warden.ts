import type { Command } from "./command.ts";
import { DiskGauge, memoryKills, refusedForks } from "./gauges.ts";
import type { Exit } from "./launcher.ts";
import { listProcesses, membersOf } from "./processes.ts";

// The kernel cannot announce these counters or a folder's size to an unprivileged process.
const PATROL_MS = 200;

/** Finds the command that ran into a limit of the whole sandbox, and stops it. */
export class Warden {
  /** Those that run, and those that ended but may have left processes. */
  readonly #commands = new Set<Command>();
  readonly #forkWasRefused = refusedForks();
  readonly #memoryRanOut = memoryKills();
  readonly #disk: DiskGauge;
  #timer: NodeJS.Timeout | undefined;

  constructor(volume: string, maxDiskBytes: number) {
    this.#disk = new DiskGauge(volume, maxDiskBytes);
  }

  watch(command: Command): void {
    this.#commands.add(command);
    this.#timer ??= setInterval(() => this.#patrol(), PATROL_MS);
  }

  async checkAtEnd(command: Command, exit: Exit): Promise<void> {
    if (exit.signal === "SIGXFSZ") command.stop("disk");
    await this.#check(command);
  }

  /** For when the toolbox itself could not start a shell. The next command is not blamed for that. */
  makeRoom(): void {
    this.#forkWasRefused();
    this.#stopLargest();
  }

  #stopLargest(): void {
    const processes = listProcesses();
    const sized = [...this.#commands].map((command) => ({
      command,
      threads: membersOf(command.shell, processes).reduce((sum, { threads }) => sum + threads, 0),
    }));
    sized.sort((a, b) => b.threads - a.threads)[0]?.command.stop("processes");
  }

  async #check(ending?: Command): Promise<void> {
    if (this.#forkWasRefused()) {
      this.#stopLargest();
      ending?.stop("processes");
    }
    if (this.#memoryRanOut()) {
      const suspects = ending ? [ending] : this.#commands;
      for (const command of suspects) command.sawMemoryKill = true;
    }
    if (await this.#disk.overflowing(!ending)) for (const command of this.#commands) command.stop("disk");
  }

  #patrol(): void {
    void this.#check();
    const ended = [...this.#commands].filter((command) => command.ending);
    const processes = ended.length > 0 ? listProcesses() : [];
    for (const command of ended) if (membersOf(command.shell, processes).length === 0) this.#commands.delete(command);
    if (this.#commands.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
