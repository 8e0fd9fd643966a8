import { createHash, randomUUID } from "node:crypto";
import { DrydockError } from "../../protocol/errors.ts";
import type { Download } from "../api/handler.ts";
import type { StoredBlob } from "../store/tables.ts";
import type { Blobs, Chunks, MarkedBlobs } from "./blobs.ts";

/** Stores the bytes, then has `record` write their row. It returns the row that stands, perhaps an earlier one. */
export async function upload<Row extends { blob: string }>(
  blobs: MarkedBlobs,
  chunks: Chunks,
  record: (blob: StoredBlob) => Promise<Row>,
): Promise<Row> {
  const blob = blobs.mark + randomUUID().slice(blobs.mark.length);
  const hash = createHash("sha256");
  let size = 0;
  async function* measured() {
    for await (const chunk of chunks) {
      hash.update(chunk);
      size += chunk.length;
      yield chunk;
    }
  }
  // Bytes that cannot be removed only waste space, which is no reason to fail the request.
  const discard = () => blobs.remove(blob).catch(() => {});

  await blobs.put(blob, measured());
  try {
    const row = await record({ blob, size, sha256: hash.digest("hex") });
    if (row.blob !== blob) await discard();
    return row;
  } catch (error) {
    // After an outage the row may have been committed all the same.
    if (error instanceof DrydockError && error.kind !== "unavailable") await discard();
    throw error;
  }
}

export async function download(blobs: Blobs, { blob, size, sha256 }: StoredBlob, filename: string): Promise<Download> {
  const damaged = (how: string) =>
    new DrydockError(
      "internal",
      `The stored bytes of ${filename} are ${how}. Restore the artifact store from a backup.`,
    );
  const stored = await blobs.get(blob);
  if (!stored) throw damaged("missing");

  /** The last chunk waits for the checksum, so damaged bytes never arrive as a whole download. */
  async function* verified(chunks: Chunks) {
    const hash = createHash("sha256");
    let held: Uint8Array | undefined;
    let seen = 0;
    for await (const chunk of chunks) {
      hash.update(chunk);
      seen += chunk.length;
      if (seen > size) break;
      if (held) yield held;
      held = chunk;
    }
    if (hash.digest("hex") !== sha256) throw damaged("damaged");
    if (held) yield held;
  }
  return { filename, size, sha256, chunks: verified(stored), close: () => stored.destroy() };
}
