import { createHash } from "node:crypto";
import { z } from "zod";
import { ByteReader } from "../../protocol/byte-reader.ts";
import { DrydockError, requireKnownFormat } from "../../protocol/errors.ts";
import { MiB } from "../../protocol/limits.ts";
import type { Chunks } from "../artifacts/blobs.ts";

/*
 *   "drydock-backup" version:1
 *   ( length:4  payload  sha256:32 )*     big-endian; each hash is of the previous hash and this payload
 *
 * A payload is an `Entry` as JSON, except that a blob's entry is followed by frames holding its bytes.
 */
export const MAGIC = Buffer.from("drydock-backup");
const VERSION = 1;
const FRAME_BYTES = 128 * MiB;
const HASH_BYTES = 32;
export const PAGE = { rows: 200, bytes: MiB };

const Entry = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("start"), format: z.int().min(1), created_at: z.int() }),
  z.object({ kind: z.literal("table"), name: z.string(), columns: z.array(z.string()) }),
  z.object({ kind: z.literal("rows"), rows: z.array(z.unknown()).min(1).max(PAGE.rows) }),
  z.object({ kind: z.literal("blob"), key: z.string() }),
  z.object({ kind: z.literal("end") }),
]);
export type Entry = z.infer<typeof Entry>;

export const damaged = (how: string) =>
  new DrydockError("invalid", `The backup is damaged: ${how}. Nothing was restored. Use another copy of it.`);

const chained = (previous: Uint8Array, payload: Uint8Array) =>
  createHash("sha256").update(previous).update(payload).digest();

export async function* writeArchive(parts: AsyncIterable<Entry | Uint8Array>): AsyncGenerator<Uint8Array> {
  yield Buffer.concat([MAGIC, Buffer.of(VERSION)]);
  let hash = Buffer.alloc(HASH_BYTES);
  for await (const part of parts) {
    const payload = part instanceof Uint8Array ? part : Buffer.from(JSON.stringify(part));
    if (payload.length > FRAME_BYTES) {
      throw new DrydockError("too_large", "A row is over 128 MiB. Back up with the database's own tools.");
    }
    const length = Buffer.alloc(4);
    length.writeUInt32BE(payload.length);
    hash = chained(hash, payload);
    yield Buffer.concat([length, payload, hash]);
  }
}

/** Hands out nothing that has not passed its checksum. */
export class ArchiveReader {
  private hash = Buffer.alloc(HASH_BYTES);
  private ahead?: Entry;

  private constructor(private readonly bytes: ByteReader) {}

  static async open(source: Chunks): Promise<ArchiveReader> {
    const bytes = new ByteReader(source, () => damaged("it is cut short"));
    if (!(await bytes.exactly(MAGIC.length)).equals(MAGIC)) {
      throw new DrydockError("invalid", "This is not a Drydock backup. Give a file that `agent backup` wrote.");
    }
    const version = (await bytes.exactly(1)).readUInt8();
    requireKnownFormat("The backup's container", version, VERSION);
    if (version === 0) throw damaged("it has no version");
    return new ArchiveReader(bytes);
  }

  /** The next entry, if it is of this kind. */
  async take<Kind extends Entry["kind"]>(kind: Kind): Promise<Extract<Entry, { kind: Kind }> | undefined> {
    const entry = this.ahead ?? parseEntry(await this.frame());
    const wanted = (candidate: Entry): candidate is Extract<Entry, { kind: Kind }> => candidate.kind === kind;
    this.ahead = wanted(entry) ? undefined : entry;
    return wanted(entry) ? entry : undefined;
  }

  /** Fails at the end unless the bytes are the ones described. */
  async *content(size: number, sha256: string): AsyncGenerator<Uint8Array> {
    const hash = createHash("sha256");
    let left = size;
    while (left > 0) {
      const chunk = await this.frame();
      hash.update(chunk);
      left -= chunk.length;
      yield chunk;
    }
    if (left !== 0 || hash.digest("hex") !== sha256) throw damaged("a stored file is not the one that its row names");
  }

  async finish(): Promise<void> {
    if (!(await this.take("end")) || (await this.bytes.upTo(1)).length > 0) throw damaged("it goes on past its end");
  }

  private async frame(): Promise<Buffer> {
    const length = (await this.bytes.exactly(4)).readUInt32BE();
    if (length > FRAME_BYTES) throw damaged("a part claims to be over 128 MiB");
    const payload = await this.bytes.exactly(length);
    this.hash = chained(this.hash, payload);
    if (!this.hash.equals(await this.bytes.exactly(HASH_BYTES))) throw damaged("a checksum does not match");
    return payload;
  }
}

function parseEntry(payload: Buffer): Entry {
  try {
    return Entry.parse(JSON.parse(payload.toString()));
  } catch {
    throw damaged("a part cannot be understood");
  }
}
