import { once } from "node:events";
import { connect, createServer } from "node:net";
import type { Pipe } from "../pipe/pipe.ts";
import { join, portLabel } from "../pipe/ports.ts";
import type { OperationContext } from "./operation.ts";

const LOOPBACK = "127.0.0.1";
const passThrough = { allowHalfOpen: true, noDelay: true };

export const dial = (port: number) => connect({ ...passThrough, host: LOOPBACK, port });

/** Hands each connection to the runner, for as long as the container lives. */
export async function listen(pipe: Pipe, port: number): Promise<void> {
  const server = createServer(passThrough, (socket) => {
    if (pipe.room === 0) socket.destroy();
    else join(socket, pipe.open(portLabel(port)));
  });
  await once(server.listen(port, LOOPBACK), "listening");
}

export const portOperations = {
  async listen({ ports }: { ports: number[] }, { pipe }: OperationContext) {
    await Promise.all(ports.map((port) => listen(pipe, port)));
  },
};
