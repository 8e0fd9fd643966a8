import { closeSync, mkdirSync, openSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** How much of the beginning, and how much of the end, of long output is shown. */
export const EDGE_BYTES = 15_000;
/** One character more, to see where the characters at a cut begin. */
const KEPT_EDGE_BYTES = EDGE_BYTES + 4;

export interface Excerpt {
  head: string;
  /** How many bytes lie between the head and the tail. */
  dropped: number;
  tail: string;
}

const continuesCharacter = (byte = 0) => (byte & 0xc0) === 0x80;

/** How many bytes at the end are only the start of a character. */
function unfinishedBytes(bytes: Buffer): number {
  let count = 1;
  while (count < 3 && continuesCharacter(bytes.at(-count))) count++;
  const leadingOnes = Math.clz32(~((bytes.at(-count) ?? 0) << 24));
  return leadingOnes > count ? count : 0;
}

/** Keeps both ends of a stream of bytes in constant memory. */
export class Ends {
  /** Whether anything was added since the last `take`. */
  changed = false;
  #size = 0;
  #kept: Buffer = Buffer.alloc(0);

  add(chunk: Buffer): void {
    this.changed = true;
    this.#size += chunk.length;
    const all = Buffer.concat([this.#kept, chunk]);
    const long = all.length > 2 * KEPT_EDGE_BYTES;
    this.#kept = long ? Buffer.concat([all.subarray(0, KEPT_EDGE_BYTES), all.subarray(-KEPT_EDGE_BYTES)]) : all;
  }

  /** Gives what was added and forgets it. Unless this is the last of it, half a character waits for its rest. */
  take(last: boolean): Excerpt {
    const held = last ? 0 : unfinishedBytes(this.#kept);
    const kept = this.#kept.subarray(0, this.#kept.length - held);
    const size = this.#size - held;
    this.#kept = this.#kept.subarray(kept.length);
    this.#size = held;
    this.changed = false;
    if (size <= 2 * EDGE_BYTES) return { head: kept.toString(), dropped: 0, tail: "" };
    let headEnd = EDGE_BYTES;
    let tailStart = kept.length - EDGE_BYTES;
    for (let step = 0; step < 3; step++) {
      if (continuesCharacter(kept[headEnd])) headEnd--;
      if (continuesCharacter(kept[tailStart])) tailStart++;
    }
    return {
      head: kept.toString("utf8", 0, headEnd),
      dropped: size - headEnd - (kept.length - tailStart),
      tail: kept.toString("utf8", tailStart),
    };
  }
}

const KEPT_FILES = 32;
let filesMade = 0;

/** The whole of a command's output. It goes to a file only once it is too long to show. */
export class OutputFile {
  #size = 0;
  #early: Buffer[] = [];
  #descriptor: number | undefined;
  #broken = false;
  #path: string | undefined;

  constructor(private readonly folder: string) {}

  /** Null while there is no file, or if it lacks something. */
  get saved(): string | null {
    return this.#broken ? null : (this.#path ?? null);
  }

  add(chunk: Buffer): void {
    if (this.#broken) return;
    this.#size += chunk.length;
    this.#early.push(chunk);
    if (this.#size <= 2 * EDGE_BYTES) return;
    try {
      this.#descriptor ??= this.#create();
      for (const each of this.#early.splice(0)) writeFileSync(this.#descriptor, each);
    } catch {
      // A full disk must not keep the command that frees it from running.
      this.#broken = true;
    }
  }

  #create(): number {
    mkdirSync(this.folder, { recursive: true });
    for (const old of readdirSync(this.folder)
      .sort()
      .slice(0, 1 - KEPT_FILES))
      rmSync(join(this.folder, old));
    this.#path = join(this.folder, `${Date.now().toString(36)}-${++filesMade}.log`);
    return openSync(this.#path, "wx");
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
  }
}
