import { isUtf8 } from "node:buffer";
import { LF, LineCursor } from "./lines.ts";

const HASH_MASK = (1 << 21) - 1;

/** Calls `trigram` for each three visible bytes in a row on a line, and `lineEnd` after each line. */
function scan(bytes: Buffer, trigram: (hash: number) => void, lineEnd: () => void): void {
  let hash = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] ?? 0;
    if (byte > 32) {
      hash = ((hash << 7) ^ byte) & HASH_MASK;
      trigram(hash);
    }
    if (byte === LF || at === bytes.length - 1) {
      hash = 0;
      lineEnd();
    }
  }
}

/** The run of lines that shares most trigrams with `needle`, found in one pass. */
function nearestLines(text: Buffer, needle: Buffer): { first: number; count: number } | undefined {
  const wanted = new Uint8Array(HASH_MASK + 1);
  let [needleSize, count] = [0, 0];
  const want = (hash: number) => {
    wanted[hash] = 1;
    needleSize++;
  };
  scan(needle, want, () => count++);

  // Running totals at the end of each of the last `count` lines.
  const [pastHits, pastSizes] = [new Uint32Array(count), new Uint32Array(count)];
  let [hits, size, line, bestScore, bestLine] = [0, 0, 0, 0.3, 0];
  const tally = (hash: number) => {
    hits += wanted[hash] ?? 0;
    size++;
  };
  scan(text, tally, () => {
    const slot = line++ % count;
    const shared = Math.min(hits - (pastHits[slot] ?? 0), needleSize);
    const score = (2 * shared) / (size - (pastSizes[slot] ?? 0) + needleSize);
    if (score > bestScore) [bestScore, bestLine] = [score, line];
    pastHits[slot] = hits;
    pastSizes[slot] = size;
  });
  return bestLine === 0 ? undefined : { first: Math.max(1, bestLine - count + 1), count };
}

/** What to tell a model whose text is not in the file. */
export function explainMiss(text: Buffer, needle: Buffer): string {
  if (needle.includes("\ufffd") && !isUtf8(text)) {
    return "The file is not UTF-8, and \ufffd only stands for bytes that cannot be shown. Match the text beside them.";
  }
  const nearest = nearestLines(text, needle);
  if (!nearest) return "Nothing in the file is close. Read it again.";
  const hint = /^ *\d+\t/.test(needle.toString("latin1", 0, 20)) ? "Leave out the line numbers that read adds. " : "";
  return `${hint}The nearest text is:\n${new LineCursor(text).excerpt(nearest.first, nearest.count)}`;
}
