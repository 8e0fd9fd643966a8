import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import type { OperationContext } from "./operation.ts";
import { dial } from "./ports.ts";

export interface ServiceProgram {
  argv: [string, ...string[]];
  env: Record<string, string>;
  cwd: string;
  ports: number[];
  /** A shell command that succeeds once the service is ready. */
  ready: string | undefined;
}

/** The container's standard error is the service's log. */
const LOG = 2;

// Nothing announces that a port has opened, or that a command would now succeed.
const PORT_RETRY_MS = 10;
const COMMAND_RETRY_MS = 100;

function endWith(lastWords: string): never {
  writeSync(LOG, `[${lastWords}]\n`);
  process.exit();
}

function accepts(port: number): Promise<boolean> {
  const socket = dial(port);
  return once(socket, "connect")
    .then(
      // With nothing listening, a socket that was given the very port it dials connects to itself.
      () => socket.localPort !== port,
      () => false,
    )
    .finally(() => socket.destroy());
}

async function succeeds(command: string, { env, cwd }: ServiceProgram): Promise<boolean> {
  const [code] = await once(spawn(command, { shell: true, env, cwd, stdio: ["ignore", LOG, LOG] }), "exit");
  return code === 0;
}

export const serviceOperations = {
  /** Starts a service, and returns once it is ready. The container ends when the service does. */
  async runService(program: ServiceProgram, { signal }: OperationContext) {
    const { argv, env, cwd, ports, ready } = program;
    spawn(argv[0], argv.slice(1), { env, cwd, stdio: ["ignore", LOG, LOG] })
      .on("error", (error) => endWith(`could not be started: ${error.message}`))
      .on("exit", (code, killer) => endWith(killer ? `killed by ${killer}` : `exit code ${code}`));
    for (const port of ports) while (!(await accepts(port))) await setTimeout(PORT_RETRY_MS, undefined, { signal });
    while (ready && !(await succeeds(ready, program))) await setTimeout(COMMAND_RETRY_MS, undefined, { signal });
  },
};
