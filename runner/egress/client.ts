import { Duplex } from "node:stream";
import { egressLimits } from "./limits.ts";

const left = new Error("the client left");

/** A connection from the sandbox. It ends when idle, and remembers what was settled for it. */
export class Client extends Duplex {
  private readonly ending = new AbortController();
  private readonly closing = new AbortController();
  /** The client has sent all it will send. */
  readonly ended = this.ending.signal;
  readonly gone = this.closing.signal;
  private readonly idle = setTimeout(() => (this.asking ? this.idle.refresh() : this.destroy()), egressLimits.idleMs);

  /** While a person is deciding, the connection is not idle. */
  asking = false;
  approval: { key: string; reason: string } | undefined;
  lookup: { host: string; addresses: string[] } | undefined;
  /** Pipelined requests are served one after another. */
  turn: Promise<void> = Promise.resolve();
  waiting = 0;
  requests = 0;

  constructor(private readonly source: Duplex) {
    super({ writableHighWaterMark: egressLimits.bufferBytes });
    this.on("error", () => this.destroy());
    source.on("error", () => this.destroy());
    source.on("data", (chunk) => {
      this.idle.refresh();
      if (!this.push(chunk)) source.pause();
    });
    source.on("end", () => {
      this.ending.abort(left);
      this.push(null);
    });
    source.on("close", () => {
      // After an orderly end, what the client sent last may still be on its way out.
      if (!source.readableEnded || !this.writableEnded) this.destroy();
    });
  }

  override _read(): void {
    this.source.resume();
  }

  override _writev(chunks: { chunk: Buffer }[], done: (error?: Error | null) => void): void {
    this.idle.refresh();
    const parts = chunks.map(({ chunk }) => chunk);
    this.source.write(parts.length === 1 ? parts[0] : Buffer.concat(parts), done);
  }

  override _final(done: () => void): void {
    this.source.end(() => done());
  }

  override _destroy(_: Error | null, done: () => void): void {
    clearTimeout(this.idle);
    this.ending.abort(left);
    this.closing.abort(left);
    this.source.destroy();
    done();
  }

  /** Sends a last answer, and discards whatever else the client sends. */
  finish(answer?: string | Buffer): void {
    this.end(answer);
    this.resume();
  }

  /** Reads until `parse` gives a value, and puts back the bytes that it did not use. */
  readUntil<T>(parse: (bytes: Buffer) => { value: T; used: number } | undefined): Promise<T> {
    return new Promise((resolve, reject) => {
      let bytes = Buffer.alloc(0);
      const stop = () => this.pause().off("data", onData).off("end", onEnd).off("close", onEnd);
      const onEnd = () => {
        stop();
        reject(left);
      };
      const onData = (chunk: Buffer) => {
        bytes = Buffer.concat([bytes, chunk]);
        try {
          const result = parse(bytes);
          if (!result && bytes.length > egressLimits.handshakeBytes) throw new Error("the handshake is too long");
          if (!result) return;
          stop().unshift(bytes.subarray(result.used));
          resolve(result.value);
        } catch (error) {
          stop();
          reject(error);
        }
      };
      if (this.destroyed || this.readableEnded) reject(left);
      else this.on("data", onData).on("end", onEnd).on("close", onEnd).resume();
    });
  }
}
