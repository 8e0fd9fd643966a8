import { Duplex } from "node:stream";
import { DrydockError } from "./errors.ts";
import { KiB, sizeLimits } from "./limits.ts";
import type { Packet, Relayed } from "./tunnels.ts";

/** How much an end may send before the other has acknowledged it. */
export const LINK_WINDOW_BYTES = 1024 * KiB;
const KEEP_ALIVE_MS = 10_000;
const SILENCE_MS = 60_000;
/** How long an end has to come back, once the control plane has seen it go. */
const RETURN_MS = 5000;

export interface LinkEnds {
  send(packet: Packet, signal: AbortSignal): Promise<unknown>;
  listen(signal: AbortSignal): AsyncIterable<Relayed>;
}

/**
 * One end of a tunnel: a byte stream over packets that the control plane relays and keeps nothing of. Each end holds
 * its bytes until they are acknowledged, so a replica can die between them. It emits `peer` when it hears the other end.
 */
export class Link extends Duplex {
  private unacknowledged = Buffer.alloc(0);
  private acknowledged = 0;
  private sent = 0;
  private received = 0;
  private reported = 0;
  private owesPacket = false;
  private wantsRepeat = false;
  private gapAt = -1;
  private isSending = false;
  private resumeWriter: (() => void) | undefined;
  private silence: NodeJS.Timeout | undefined;
  private readonly over = new AbortController();
  private readonly keepAlive = setInterval(() => this.beat(), KEEP_ALIVE_MS);

  constructor(private readonly ends: LinkEnds) {
    super();
    this.listen().catch((error) => this.destroy(error));
  }

  /** Until this is called, or the other end is heard, the link waits for it without limit. */
  expectPeer(withinMs = SILENCE_MS): void {
    clearTimeout(this.silence);
    if (this.destroyed) return;
    const message = "The other end of the connection has gone silent. Check the network, then connect again.";
    this.silence = setTimeout(() => this.destroy(new DrydockError("unavailable", message)), withinMs);
  }

  /** Tells the other end, which would otherwise have to notice the silence. */
  async hangUp(): Promise<void> {
    const packet = { offset: this.sent, data: "", ack: this.received, repeat: false, last: true };
    await this.ends.send(packet, AbortSignal.timeout(RETURN_MS)).catch(() => {});
  }

  override _read(): void {}

  override _write(bytes: Buffer, _encoding: string, done: () => void): void {
    this.unacknowledged = Buffer.concat([this.unacknowledged, bytes]);
    this.resumeWriter = done;
    this.advance();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearInterval(this.keepAlive);
    clearTimeout(this.silence);
    this.over.abort();
    done(error);
  }

  private async listen(): Promise<void> {
    for await (const message of this.ends.listen(this.over.signal)) {
      if ("notice" in message) {
        if (message.notice === "peer_dropped") this.expectPeer(RETURN_MS);
        // Whatever either end sent meanwhile may be lost.
        this.sent = this.acknowledged;
        this.askForRepeat();
      } else if (message.last) this.destroy();
      else this.receive(message);
      this.advance();
    }
  }

  private receive({ offset, data, ack, repeat }: Packet): void {
    this.expectPeer();
    this.emit("peer");
    const settled = Math.min(Math.max(ack - this.acknowledged, 0), this.unacknowledged.length);
    this.unacknowledged = this.unacknowledged.subarray(settled);
    this.acknowledged += settled;
    if (repeat || this.sent < this.acknowledged) this.sent = this.acknowledged;
    if (offset <= this.received) {
      const fresh = Buffer.from(data, "base64").subarray(this.received - offset);
      this.received += fresh.length;
      if (fresh.length > 0) this.push(fresh);
    } else if (this.gapAt !== this.received) this.askForRepeat();
    if (repeat || this.received - this.reported >= LINK_WINDOW_BYTES / 4) this.owesPacket = true;
  }

  private askForRepeat(): void {
    this.gapAt = this.received;
    this.wantsRepeat = true;
    this.owesPacket = true;
  }

  private beat(): void {
    this.gapAt = -1;
    this.owesPacket = true;
    this.advance();
  }

  private advance(): void {
    if (!this.isSending) this.sendAll().catch((error) => this.destroy(error));
    if (this.unacknowledged.length >= LINK_WINDOW_BYTES) return;
    const resume = this.resumeWriter;
    this.resumeWriter = undefined;
    resume?.();
  }

  /** One request at a time: what is written during one leaves together in the next. */
  private async sendAll(): Promise<void> {
    this.isSending = true;
    while (!this.destroyed) {
      const from = this.sent - this.acknowledged;
      const bytes = this.unacknowledged.subarray(from, Math.min(from + sizeLimits.packetBytes, LINK_WINDOW_BYTES));
      if (bytes.length === 0 && !this.owesPacket) break;
      const packet = {
        offset: this.sent,
        data: bytes.toString("base64"),
        ack: this.received,
        repeat: this.wantsRepeat,
      };
      this.sent += bytes.length;
      this.reported = this.received;
      this.owesPacket = false;
      this.wantsRepeat = false;
      await this.ends.send(packet, this.over.signal);
    }
    this.isSending = false;
  }
}
