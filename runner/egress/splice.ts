import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { finished } from "node:stream/promises";
import type { EgressEvent } from "./journal.ts";

/** Carries the server's bytes to the client, and counts them. */
export function carryDown(server: Socket, client: Duplex, event: EgressEvent): void {
  server.pipe(client);
  server.on("data", (chunk: Buffer) => {
    event.bytes_received += chunk.length;
  });
}

/** Carries the client's bytes to the server, and resolves when the server's side has closed. */
export async function carryUp(client: Duplex, server: Socket, event: EgressEvent): Promise<void> {
  client.pipe(server);
  client.on("data", (chunk: Buffer) => {
    event.bytes_sent += chunk.length;
  });
  finished(client).catch(() => server.destroy());
  await finished(server).catch(() => server.readableEnded || client.destroy());
  client.unpipe(server).resume();
}
