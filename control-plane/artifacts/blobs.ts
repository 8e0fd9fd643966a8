import type { Readable } from "node:stream";

export type Chunks = AsyncIterable<Uint8Array>;

/** Keeps bytes under keys of our own making. Each key is written once. An outage is `unavailable`. */
export interface Blobs {
  /** Resolves once the bytes are durable. If `chunks` throws, that error is passed on and nothing is kept. */
  put(key: string, chunks: Chunks): Promise<void>;
  /** Undefined if there is no such key. */
  get(key: string): Promise<Readable | undefined>;
  remove(key: string): Promise<void>;
  list(keyStart: string): AsyncIterable<{ key: string; writtenAt: number }>;
  /** Frees what a crash left of uploads from before a time, and returns how many there were. */
  dropUnfinished(keyStart: string, before: number): Promise<number>;
  close(): void;
}

/** Every key made for one database starts with its `mark`, eight hexadecimal digits. */
export type MarkedBlobs = Blobs & { mark: string };
