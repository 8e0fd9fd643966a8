import { createHash, randomUUID } from "node:crypto";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import type { Bytes } from "../../protocol/client.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { GiB, MiB, sizeLimits } from "../../protocol/limits.ts";

const MEMORY_BYTES = 1 * MiB;

/** Holds one artifact's bytes: in memory while they are few, then in a file with no name, which no crash leaves behind. */
export class Spool {
  size = 0;
  private readonly hash = createHash("sha256");
  private readonly chunks: Buffer[] = [];
  private file: Promise<FileHandle> | undefined;

  readonly input = new Writable({
    write: (chunk: Buffer, _encoding, done) => this.append(chunk).then(() => done(), done),
  });

  /** `fill` writes to the stream and ends it. */
  static async filled(fill: (input: Writable) => Promise<unknown>): Promise<Spool> {
    const spool = new Spool();
    // Whoever writes is told of a failure; without a listener it would also end the process.
    spool.input.on("error", () => {});
    try {
      await fill(spool.input);
      if (spool.input.errored) throw spool.input.errored;
      return spool;
    } catch (error) {
      const cause = spool.input.errored instanceof DrydockError ? spool.input.errored : error;
      await spool.discard();
      throw cause;
    }
  }

  sha256 = () => this.hash.copy().digest("hex");

  async *read(): AsyncGenerator<Buffer> {
    const file = await this.file;
    if (!file) return yield* this.chunks;
    for (let position = 0; position < this.size; ) {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(MEMORY_BYTES), 0, MEMORY_BYTES, position);
      if (bytesRead === 0) throw new Error("A temporary file was cut short.");
      position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }

  stream = () => Readable.from(this.read(), { objectMode: false });
  bytes = (): Bytes => (this.file ? this.stream : Buffer.concat(this.chunks));

  async discard() {
    this.input.destroy();
    await this.file?.then((file) => file.close()).catch(() => {});
  }

  private async append(chunk: Buffer) {
    this.size += chunk.length;
    if (this.size > sizeLimits.artifactBytes) {
      throw new DrydockError(
        "too_large",
        `The workspace's changes come to more than ${sizeLimits.artifactBytes / GiB} GiB. List generated files in .gitignore.`,
      );
    }
    this.hash.update(chunk);
    // A copy, because a small slice would keep the pipe's whole buffer alive.
    this.chunks.push(Buffer.from(chunk));
    if (this.size <= MEMORY_BYTES) return;
    this.file ??= namelessFile();
    const bytes = Buffer.concat(this.chunks.splice(0));
    await (await this.file).appendFile(bytes);
  }
}

async function namelessFile(): Promise<FileHandle> {
  const path = join(tmpdir(), `drydock-${randomUUID()}`);
  const file = await open(path, "ax+", 0o600);
  await unlink(path);
  return file;
}
