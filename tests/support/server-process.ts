import { type SpawnOptions, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";

/**
 * A TCP port for a server that starts later, or again, or never. It lies below the range from which the system gives
 * ports to other sockets, and this process holds the UDP port of that number so that no other test chooses it.
 */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(20_000, 30_000);
    const claim = createSocket("udp4").unref();
    try {
      await once(claim.bind(port, "127.0.0.1"), "listening");
      const probe = createServer().listen(port, "127.0.0.1");
      await once(probe, "listening");
      await once(probe.close(), "close");
      return port;
    } catch (error) {
      claim.close();
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
}

export type ServerProcess = Awaited<ReturnType<typeof startProcess>>;

/** Starts a server and waits until it prints `ready`. `end` signals it and waits until its children are gone too. */
export async function startProcess(command: string, args: string[], ready: RegExp, options: SpawnOptions) {
  const child = spawn(command, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const closed = new Promise((resolve) => child.once("close", resolve));
  await new Promise((resolve, reject) => {
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        output = output.slice(-4000) + chunk;
        if (ready.test(output)) resolve(undefined);
      });
    }
    child.on("error", reject);
    closed.then(() => reject(new Error(`${command} ended before it was ready:\n${output}`)));
  });
  return {
    pid: child.pid,
    async end(signal: NodeJS.Signals) {
      child.kill(signal);
      await closed;
    },
  };
}
