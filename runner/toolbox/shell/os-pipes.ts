import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync } from "node:fs";

// Holds the reading end of a pipe on descriptor 4, and says whose it is, until descriptor 3 closes.
const HOLD_A_PIPE = ': | { exec 4<&0; read -r pid _ </proc/self/stat; echo "$pid"; read -r _ <&3; }';
const { O_RDONLY, O_WRONLY, O_NONBLOCK } = constants;
const MAX_FREE = 4;

interface OsPipe {
  reader: number;
  writer: number;
  /** `reusable` says that the pipe is empty and no process has it open. */
  release(reusable: boolean): void;
}

/**
 * Real pipes. Node gives a child sockets, on which `echo > /dev/stderr` fails, and it cannot make a pipe. So a shell
 * makes one, and /proc opens new ends of it for each command.
 */
export class OsPipes {
  readonly #free: number[] = [];

  constructor(private readonly shell: string) {}

  async open(): Promise<OsPipe> {
    const handle = this.#free.pop() ?? (await this.#make());
    return {
      reader: openSync(`/proc/self/fd/${handle}`, O_RDONLY),
      writer: openSync(`/proc/self/fd/${handle}`, O_WRONLY),
      release: (reusable) => {
        if (reusable && this.#free.length < MAX_FREE) this.#free.push(handle);
        else closeSync(handle);
      },
    };
  }

  async #make(): Promise<number> {
    const holder = spawn(this.shell, ["-c", HOLD_A_PIPE], { env: {}, stdio: ["ignore", "pipe", "ignore", "pipe"] });
    await once(holder, "spawn");
    try {
      for await (const pid of holder.stdout ?? []) return openSync(`/proc/${Number(pid)}/fd/4`, O_RDONLY | O_NONBLOCK);
      throw Object.assign(new Error(`${this.shell} could not start a process.`), { code: "EAGAIN" });
    } finally {
      holder.stdio[3]?.destroy();
    }
  }
}
