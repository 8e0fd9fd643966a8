import { closeSync, constants, openSync, readdirSync, readFileSync, readSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { DrydockError } from "../../../protocol/errors.ts";
import type { Image } from "../../../protocol/events.ts";
import { KiB } from "../../../protocol/limits.ts";
import type { OperationContext } from "../operation.ts";
import { Confinement, type Scope } from "./confinement.ts";
import { binaryFormat, imageFormat } from "./formats.ts";
import { isBinary, requireExisting } from "./inspect.ts";
import { describeSize, fileLimits, Page } from "./limits.ts";
import { bomLength, LF, numbered } from "./text/lines.ts";

interface Range {
  path: string;
  /** The first line, counted from 1. */
  offset?: number;
  limit?: number;
}

const CHUNK_BYTES = 256 * KiB;
/** Enough to see that a line is too long, however wide its characters. */
const LINE_BYTES = 4 * fileLimits.lineCharacters;

const pageFor = ({ limit = fileLimits.readLines }: Range) => new Page(Math.min(limit, fileLimits.readLines));

function readChunk(file: number, position: number, length = CHUNK_BYTES): Buffer {
  const chunk = Buffer.allocUnsafe(length);
  return chunk.subarray(0, readSync(file, chunk, 0, length, position));
}

export async function readPath(
  input: Scope & Range,
  context: OperationContext,
): Promise<{ output: string; images?: Image[] }> {
  const { path } = input;
  const confinement = new Confinement(input, context);
  const real = confinement.toRead(path);
  const stats = requireExisting(path, real, confinement);
  if (stats.isDirectory()) return { output: listFolder(real, input, confinement) };

  const size = describeSize(stats.size);
  const file = openSync(real, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const head = readChunk(file, 0, 8 * KiB);
    const image = imageFormat(head);
    if (image) {
      const about = `${path} is an image (${image.type}, ${size})`;
      if (stats.size > fileLimits.imageBytes) {
        return {
          output: `${about}, over the ${describeSize(fileLimits.imageBytes)} that can be shown. Scale it down.`,
        };
      }
      const bytes = readFileSync(file);
      if (!image.isWhole(bytes)) return { output: `${about}, but it is cut short and cannot be shown.` };
      return { output: `${about}.`, images: [{ media_type: image.type, base64: bytes.toString("base64") }] };
    }
    const format = binaryFormat(head) ?? (isBinary(head) ? "a binary file" : undefined);
    if (format) return { output: `${path} is ${format} (${size}). Inspect or convert it with bash.` };
    return { output: await readLines(file, bomLength(head), size, input, context.signal) };
  } finally {
    closeSync(file);
  }
}

/** Holds one chunk and one page at a time, and stops when the page is full. */
async function readLines(file: number, from: number, size: string, range: Range, signal: AbortSignal) {
  const { path, offset = 1 } = range;
  const page = pageFor(range);
  const line = Buffer.allocUnsafe(LINE_BYTES);
  let [number, kept, unfinished] = [1, 0, false];
  const endLine = () => {
    if (number >= offset && !page.add(numbered(number, line.toString("utf8", 0, kept).replace(/\r$/, ""))))
      return false;
    number++;
    kept = 0;
    return true;
  };
  const more = () => page.text(`More follows in this file of ${size}. Continue with offset=${number}.`);

  for (let position = from; ; ) {
    const chunk = readChunk(file, position);
    if (chunk.length === 0) break;
    position += chunk.length;
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(LF, start);
      unfinished = newline < 0;
      const end = unfinished ? chunk.length : newline;
      if (number >= offset) kept += chunk.copy(line, kept, start, end);
      if (!unfinished && !endLine()) return more();
      start = end + 1;
    }
    if (chunk.length === CHUNK_BYTES) await setImmediate(undefined, { signal });
  }
  if (unfinished && !endLine()) return more();
  if (number === 1) return `${path} is empty.`;
  if (number <= offset) throw new DrydockError("invalid", `${path} ends at line ${number - 1}. Use a lower offset.`);
  return page.text();
}

function listFolder(real: string, range: Range, confinement: Confinement): string {
  const { path, offset = 1 } = range;
  const names = readdirSync(real, { withFileTypes: true })
    .filter((entry) => !confinement.denies(join(real, entry.name), entry.isDirectory()))
    .map((entry) => entry.name + (entry.isDirectory() ? "/" : ""))
    .sort();
  if (names.length < offset) return `${path} is a folder with ${names.length} entries.`;
  const page = pageFor(range);
  if (names.slice(offset - 1).every((name) => page.add(name))) return page.text();
  return page.text(`${names.length} entries in all. Continue with offset=${offset + page.lines.length}.`);
}
