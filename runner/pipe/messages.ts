import type { Readable } from "node:stream";
import { MiB } from "../../protocol/limits.ts";
import { Violation } from "./frames.ts";

/**
 * A call is one channel, labelled `call`, with one JSON message each way. If it moves bytes as well, a channel
 * labelled `bytes` is opened just before it.
 */
export const labels = { call: "call", bytes: "bytes" } as const;

export const MAX_MESSAGE_BYTES = 16 * MiB;

export interface Request {
  name: string;
  input: unknown;
}

type Reply = { result?: unknown } | { error: string };

/** Reads a channel to its end, as JSON, and leaves the other direction open. */
export function readMessage(channel: Readable): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    channel.on("error", reject);
    channel.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > MAX_MESSAGE_BYTES) channel.destroy(new Violation("a message that is too large"));
      else chunks.push(chunk);
    });
    channel.on("end", () => {
      try {
        resolve(JSON.parse(Buffer.concat(chunks).toString()));
      } catch {
        reject(new Violation("a message that is not JSON"));
      }
    });
  });
}

export function encodeMessage(message: Request | Reply): Buffer {
  const bytes = Buffer.from(JSON.stringify(message));
  if (bytes.length <= MAX_MESSAGE_BYTES) return bytes;
  throw new Error(`That is more than the ${MAX_MESSAGE_BYTES / MiB} MiB one call can carry. Do it in smaller parts.`);
}
