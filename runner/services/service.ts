import type { Duplex } from "node:stream";
import { z } from "zod";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import type { Service } from "../../protocol/services.ts";
import type { ServiceBox } from "../sandbox/sandbox.ts";
import type { ServiceProgram } from "../toolbox/service.ts";

const READY_SECONDS = 60;

/** What an engine gives a container whose image names none. */
const DEFAULT_ENV = { PATH: "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", HOME: "/tmp" };

/** One service in its container. */
export class RunningService {
  constructor(
    private readonly name: string,
    private readonly settings: Service,
    private readonly box: ServiceBox,
  ) {}

  /** Resolves once it is ready. */
  async start(signal: AbortSignal): Promise<void> {
    const { name, box } = this;
    const { ports, ready, ready_seconds = READY_SECONDS } = this.settings;
    const program = this.program();
    const late = AbortSignal.timeout(ready_seconds * 1000);
    try {
      await box.toolbox.call("runService", program, z.void(), { signal: AbortSignal.any([signal, late]) });
    } catch (cause) {
      signal.throwIfAborted();
      const awaited = `accept connections on 127.0.0.1, port ${ports.join(", ")}${ready ? ", and pass `ready`" : ""}`;
      const [problem, next] = late.aborted
        ? [`did not ${awaited} within ${ready_seconds} s`, "Check its `ports` and `ready`, or raise `ready_seconds`"]
        : [
            box.toolbox.fate ? "stopped before it was ready" : `could not be checked (${messageOf(cause)})`,
            "Check its `env` and `command`, list the folders it writes to in `writable`, raise `sandbox.memory_mib`, or, if it must start as root, name its image in `policy.root_services`",
          ];
      throw new DrydockError("invalid", `The service ${name} ${problem}. ${next}.\n${this.log()}`, { cause });
    }
  }

  dial(port: number): Duplex {
    return this.box.toolbox.dial(port);
  }

  /** For the model, once the service has stopped. */
  get obituary(): string | undefined {
    if (!this.box.toolbox.fate) return undefined;
    return `The service ${this.name} has stopped, and stays down until the user's next prompt. ${this.log()}`;
  }

  private program(): ServiceProgram {
    const { image, ports, ready, env = {}, command = this.box.program.command } = this.settings;
    const [first, ...rest] = [...this.box.program.entrypoint, ...command.map(String)];
    if (!first)
      throw new DrydockError("invalid", `${image} names no program. Give the service ${this.name} a command.`);
    const own = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, String(value)]));
    const { cwd } = this.box.program;
    return { argv: [first, ...rest], env: { ...DEFAULT_ENV, ...this.box.imageEnv, ...own }, cwd, ports, ready };
  }

  private log(): string {
    const log = this.box.stderr().trim();
    return log ? `Its log ends with:\n${log}` : "Its log is empty.";
  }
}
