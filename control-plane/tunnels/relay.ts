import type { ServerResponse } from "node:http";
import { LINK_WINDOW_BYTES } from "../../protocol/link.ts";
import type { Packet, Relayed } from "../../protocol/tunnels.ts";
import type { Database } from "../store/database.ts";
import { HEARTBEAT_MS } from "../streams/feed.ts";
import { startEventStream } from "../streams/follower.ts";

/** In base64, with its address, this fits one NOTIFY. */
const PIECE_BYTES = 5400;
const PIECE_LENGTH = (PIECE_BYTES / 3) * 4;
/** An end that keeps to its window never comes near this. */
const MOST_BACKLOG = 4 * LINK_WINDOW_BYTES;

/** Passes packets to whichever replica holds their receiver's stream. One that nobody hears is sent again by its end. */
export class Relay {
  private readonly streams = new Map<string, Set<ServerResponse>>();
  private readonly heartbeat = setInterval(() => this.visitAll((stream) => stream.write(":\n\n")), HEARTBEAT_MS);

  constructor(private readonly database: Database) {
    database.signals.on("relayed", (payload) => this.deliver(payload)).on("reconnected", () => this.dropAll());
  }

  send(address: string, packet: Packet): Promise<void> {
    const count = Math.max(1, Math.ceil(packet.data.length / PIECE_LENGTH));
    const pieces = Array.from({ length: count }, (_, index) => ({
      ...packet,
      offset: packet.offset + index * PIECE_BYTES,
      data: packet.data.slice(index * PIECE_LENGTH, (index + 1) * PIECE_LENGTH),
      repeat: packet.repeat && index === 0,
    }));
    return this.publish(address, pieces);
  }

  /** `peer` is told when the receiver goes away, or is cut off. */
  stream(address: string, peer?: string): (response: ServerResponse) => Promise<void> {
    return async (response) => {
      if (response.closed) return;
      const streams = this.streams.get(address) ?? new Set();
      this.streams.set(address, streams.add(response));
      startEventStream(response);
      response.write(`data: ${JSON.stringify({ notice: "connected" } satisfies Relayed)}\n\n`);
      await new Promise((resolve) => response.once("close", resolve));
      const dropped = streams.delete(response);
      if (streams.size === 0 && this.streams.get(address) === streams) this.streams.delete(address);
      if (dropped && peer) await this.publish(peer, [{ notice: "peer_dropped" }]);
    };
  }

  close(): void {
    clearInterval(this.heartbeat);
    this.dropAll();
  }

  private publish(address: string, messages: Relayed[]): Promise<void> {
    return this.database.relay(messages.map((message) => `${address} ${JSON.stringify(message)}`));
  }

  private deliver(payload: string): void {
    const split = payload.indexOf(" ");
    for (const stream of this.streams.get(payload.slice(0, split)) ?? []) {
      if (stream.writableLength > MOST_BACKLOG) stream.destroy();
      else stream.write(`data: ${payload.slice(split + 1)}\n\n`);
    }
  }

  /** Each end connects again, here or elsewhere, and asks for what it missed. */
  private dropAll(): void {
    this.visitAll((stream) => stream.destroy());
    for (const streams of this.streams.values()) streams.clear();
  }

  private visitAll(visit: (stream: ServerResponse) => void): void {
    for (const streams of this.streams.values()) streams.forEach(visit);
  }
}
