import { Duplex } from "node:stream";
import { KiB } from "../../protocol/limits.ts";
import { type Frame, type FrameType, MAX_PAYLOAD_BYTES, Violation } from "./frames.ts";

/** How much one side of a channel may send before the other has read it. */
export const WINDOW_BYTES = 256 * KiB;
/** A frame costs at least this much credit, which bounds the number of frames in a window too. */
const MIN_COST = 256;
const costOf = (length: number) => Math.max(length, MIN_COST);

type Done = (error?: Error | null) => void;

/** One byte stream in each direction. `end()` closes this side's half, and `destroy()` aborts both. */
export class Channel extends Duplex {
  closedByPeer = false;
  #endedByPeer = false;
  #credit = WINDOW_BYTES;
  #owed = 0;
  #unsent: { bytes: Buffer; done: Done } | undefined;

  constructor(
    readonly id: number,
    private readonly send: (type: FrameType, payload?: Buffer) => void,
  ) {
    super({ readableHighWaterMark: KiB });
    // The peer can abort at any time, and that must not crash a holder who is not listening yet.
    this.on("error", () => {});
  }

  receive({ type, payload }: Frame): void {
    if (this.closedByPeer) throw new Violation("a frame on a closed channel");
    if (type === "credit") this.#receiveCredit(payload);
    else if (type === "close") this.#receiveClose();
    else if (this.#endedByPeer) throw new Violation("data after the end of a channel");
    else if (type === "data") this.#receiveData(payload);
    else {
      this.#endedByPeer = true;
      this.push(null);
    }
  }

  #receiveCredit(payload: Buffer): void {
    if (payload.length !== 4) throw new Violation("malformed credit");
    this.#credit += payload.readUInt32BE();
    if (this.#credit > WINDOW_BYTES) throw new Violation("credit for bytes that were never sent");
    this.#sendUnsent();
  }

  #receiveData(payload: Buffer): void {
    this.#owed += costOf(payload.length);
    if (this.#owed > WINDOW_BYTES) throw new Violation("more data than it had credit for");
    if (!this.destroyed && this.push(payload)) this._read();
  }

  #receiveClose(): void {
    this.closedByPeer = true;
    if (!this.#endedByPeer) this.destroy(new Error("The other end aborted the stream."));
    else if (this.readableEnded) this.destroy();
    // What the peer sent is complete, so it may still be read.
    else this.once("end", () => this.destroy());
  }

  #sendUnsent(): void {
    const unsent = this.#unsent;
    if (!unsent || this.closedByPeer || this.destroyed) return;
    while (unsent.bytes.length > 0) {
      if (this.#credit < MIN_COST) return;
      const length = Math.min(unsent.bytes.length, this.#credit, MAX_PAYLOAD_BYTES);
      this.#credit -= costOf(length);
      this.send("data", unsent.bytes.subarray(0, length));
      unsent.bytes = unsent.bytes.subarray(length);
    }
    this.#unsent = undefined;
    unsent.done();
  }

  override _read(): void {
    if (this.#owed < WINDOW_BYTES / 4 || this.#endedByPeer) return;
    const payload = Buffer.allocUnsafe(4);
    payload.writeUInt32BE(this.#owed);
    this.#owed = 0;
    this.send("credit", payload);
  }

  override _write(bytes: Buffer, _encoding: string, done: Done): void {
    this.#unsent = { bytes, done };
    this.#sendUnsent();
  }

  override _final(done: Done): void {
    this.send("end");
    done();
  }

  override _destroy(error: Error | null, done: Done): void {
    this.send("close");
    done(error);
  }
}
