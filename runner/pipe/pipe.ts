import type { Readable, Writable } from "node:stream";
import { Channel, WINDOW_BYTES } from "./channel.ts";
import { encodeFrame, type Frame, frameDecoder, Violation } from "./frames.ts";

/** How many channels each side may have open. */
export const MAX_CHANNELS = 256;
const MAX_UNSENT_BYTES = MAX_CHANNELS * WINDOW_BYTES;

export interface PipeOptions {
  input: Readable;
  output: Writable;
  /** The runner numbers its channels with odd numbers and the toolbox with even ones. */
  side: "runner" | "toolbox";
  /** Throwing a Violation here closes the pipe. */
  onChannel(channel: Channel, label: string): void;
  onClose(reason: Error): void;
}

/** Many channels over one pair of streams. Nothing the peer sends can make it hold more than a bounded amount. */
export class Pipe {
  /** Grows while the peer is alive. */
  bytesReceived = 0;
  // A channel keeps its place until both sides have closed it, so the two ends never disagree about the count.
  readonly #ours = new Map<number, Channel>();
  readonly #theirs = new Map<number, Channel>();
  #nextId: number;
  #unsent: Buffer[] = [];
  #flushing = false;
  #closedBy: Error | undefined;

  constructor(private readonly options: PipeOptions) {
    this.#nextId = options.side === "runner" ? 1 : 2;
    const decode = frameDecoder((frame) => this.#receive(frame));
    const close = (reason: Error) => this.close(reason);
    options.input.on("data", (chunk: Buffer) => {
      if (this.#closedBy) return;
      this.bytesReceived += chunk.length;
      try {
        decode(chunk);
      } catch (error) {
        close(error as Error);
      }
    });
    for (const event of ["end", "close"]) options.input.on(event, () => close(new Error("The pipe closed.")));
    options.input.on("error", close);
    options.output.on("error", close);
  }

  /** How many more channels this side may open. */
  get room(): number {
    return MAX_CHANNELS - this.#ours.size;
  }

  open(label: string): Channel {
    if (this.#closedBy) throw this.#closedBy;
    if (this.room === 0) throw new Error(`${MAX_CHANNELS} streams are open already. Try again when some have ended.`);
    const id = this.#nextId;
    this.#nextId += 2;
    this.#send(encodeFrame("open", id, Buffer.from(label)));
    return this.#add(id);
  }

  /** Shows the peer that this side is alive. It is written at once, since the event loop may not turn for a while. */
  pulse(): void {
    if (!this.#closedBy) this.options.output.write(encodeFrame("pulse", 0));
  }

  close(reason: Error): void {
    if (this.#closedBy) return;
    this.#closedBy = reason;
    this.options.onClose(reason);
    for (const channel of [...this.#ours.values(), ...this.#theirs.values()]) channel.destroy(reason);
    this.options.input.destroy();
    this.options.output.destroy();
  }

  #channelsLike(id: number): Map<number, Channel> {
    return id % 2 === this.#nextId % 2 ? this.#ours : this.#theirs;
  }

  #add(id: number): Channel {
    const channels = this.#channelsLike(id);
    const channel: Channel = new Channel(id, (type, payload) => {
      const frame = encodeFrame(type, id, payload);
      if (type === "close" && channel.closedByPeer) channels.delete(id);
      // The peer waits for nothing more on a finished channel of ours, so its close rides with the next write.
      const finished = channel.readableEnded && channel.writableFinished;
      if (type === "close" && finished && channels === this.#ours) this.#unsent.push(frame);
      else this.#send(frame);
    });
    channels.set(id, channel);
    return channel;
  }

  #receive(frame: Frame): void {
    if (this.#closedBy || frame.type === "pulse") return;
    const channels = this.#channelsLike(frame.channel);
    const channel = channels.get(frame.channel);
    if (frame.type === "open") {
      if (channel || channels === this.#ours) throw new Violation("a channel number that is not free");
      if (channels.size === MAX_CHANNELS) throw new Violation("too many channels");
      this.options.onChannel(this.#add(frame.channel), frame.payload.toString());
      return;
    }
    if (!channel) throw new Violation("a frame on a channel that is not open");
    channel.receive(frame);
    if (channel.closedByPeer && channel.destroyed) channels.delete(channel.id);
  }

  /** The frames of one turn of the event loop leave in one write. */
  #send(frame: Buffer): void {
    if (this.#closedBy) return;
    this.#unsent.push(frame);
    if (this.#flushing) return;
    this.#flushing = true;
    setImmediate(() => this.#flush());
  }

  #flush(): void {
    const { output } = this.options;
    const bytes = Buffer.concat(this.#unsent);
    this.#unsent = [];
    this.#flushing = false;
    if (output.writableLength > MAX_UNSENT_BYTES) this.close(new Violation("requests, without reading the answers"));
    if (!this.#closedBy) output.write(bytes);
  }
}
