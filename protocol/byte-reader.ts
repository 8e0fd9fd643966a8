/** Takes a stream apart by lengths and lines, holding one chunk at a time. */
export class ByteReader {
  private held: Uint8Array = new Uint8Array();
  private readonly source: AsyncIterator<Uint8Array>;

  constructor(
    source: AsyncIterable<Uint8Array>,
    private readonly cutShort: () => Error,
  ) {
    this.source = source[Symbol.asyncIterator]();
  }

  /** Empty only at the end. */
  async upTo(length: number): Promise<Uint8Array> {
    while (this.held.length === 0) {
      const next = await this.source.next();
      if (next.done) break;
      this.held = next.value;
    }
    const chunk = this.held.subarray(0, length);
    this.held = this.held.subarray(chunk.length);
    return chunk;
  }

  async *chunks(length: number): AsyncGenerator<Uint8Array> {
    for (let left = length; left > 0; ) {
      const chunk = await this.upTo(left);
      if (chunk.length === 0) throw this.cutShort();
      left -= chunk.length;
      yield chunk;
    }
  }

  async exactly(length: number): Promise<Buffer> {
    const parts = [];
    for await (const chunk of this.chunks(length)) parts.push(chunk);
    return Buffer.concat(parts);
  }

  /** A line has no bound, so this is not for hostile input. */
  async line(): Promise<string> {
    let line = "";
    while (!line.endsWith("\n")) {
      const chunk = await this.upTo(this.held.indexOf(0x0a) + 1 || 1);
      if (chunk.length === 0) throw this.cutShort();
      line += String.fromCharCode(...chunk);
    }
    return line.slice(0, -1);
  }

  async close() {
    await this.source.return?.();
  }
}
