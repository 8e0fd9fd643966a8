import type { Readable } from "node:stream";

export type Chunks = AsyncIterable<Uint8Array>;

/** Keeps bytes under keys of our own making. Each key is written once. An outage is `unavailable`. */
export interface Blobs {
  /** Resolves once the bytes are durable. If `chunks` throws, that error is passed on and nothing is kept. */
  put(key: string, chunks: Chunks): Promise<void>;
  /** Undefined if there is no such key. */
  get(key: string): Promise<Readable | undefined>;
  remove(key: string): Promise<void>;
  close(): void;
}
