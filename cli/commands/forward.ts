import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { messageOf } from "../../protocol/errors.ts";
import type { Pipe } from "../../runner/pipe/pipe.ts";
import { join, portLabel } from "../../runner/pipe/ports.ts";
import type { RemoteOption } from "../connect.ts";
import { print, say } from "../output/print.ts";
import { untilStopped } from "../remote/stopping.ts";
import { SandboxGone, tunnelsTo } from "../remote/tunnel.ts";

const LOOPBACK = "127.0.0.1";

function carry(socket: Socket, pipe: Pipe | undefined, port: number, onRefused: () => void): void {
  if (!pipe?.room) return void socket.destroy();
  const channel = pipe.open(portLabel(port));
  channel.once("error", () => channel.closedByPeer && socket.bytesWritten === 0 && onRefused());
  join(socket, channel);
}

export default async function forward(
  prefix: string,
  port: number,
  options: RemoteOption & { cwd: string; localPort?: number },
): Promise<void> {
  const { open } = await tunnelsTo(prefix, options);
  let pipe: Pipe | undefined;
  let hasWarned = false;
  const warn = () => {
    if (!hasWarned) say(`The sandbox refused a connection. Start the server there, on ${LOOPBACK}:${port}.`);
    hasWarned = true;
  };
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => carry(socket, pipe, port, warn));
  await once(server.listen(options.localPort ?? port, LOOPBACK), "listening").catch((cause) => {
    throw new Error(`Cannot listen here (${messageOf(cause)}). Choose another port with --local-port.`, { cause });
  });

  await untilStopped(async (signal) => {
    const stopped = once(signal, "abort");
    while (!signal.aborted) {
      const tunnel = await open({ kind: "port", port }, signal);
      pipe = tunnel.pipe;
      print(`Forwarding ${LOOPBACK}:${(server.address() as AddressInfo).port} to port ${port} of the sandbox.`);
      try {
        await Promise.race([tunnel.lost, stopped]).finally(() => {
          pipe = undefined;
        });
        await tunnel.close();
      } catch (error) {
        if (!(error instanceof SandboxGone)) throw error;
        say(`${error.message} Connecting again.`);
      }
    }
  }).finally(() => server.close());
}
