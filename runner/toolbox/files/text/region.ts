import { LF, lineStart, nextLine } from "./lines.ts";
import type { Span } from "./match.ts";

const SAMPLE_BYTES = 4096;
const MOST_WORDS = 8;

/**
 * The whole lines of `text` that hold every match of `needle`. No tolerance forgives a change to a word or to the number
 * of lines, so a match lies near each of its words, and Node finds those many times faster than we can fold the text.
 */
export function regionOf(text: Buffer, needle: Buffer): Span {
  const words = [...new Set(needle.toString("latin1", 0, SAMPLE_BYTES).match(/\w{1,32}/g))];
  let [first, last] = [0, text.length];
  for (const word of words.sort((a, b) => b.length - a.length).slice(0, MOST_WORDS)) {
    const found = text.indexOf(word);
    if (found < 0) return { start: 0, end: 0 };
    first = Math.max(first, found);
    last = Math.min(last, text.lastIndexOf(word));
  }
  let [start, end] = [lineStart(text, first), nextLine(text, last)];
  for (let at = needle.indexOf(LF); at >= 0; at = needle.indexOf(LF, at + 1)) {
    start = lineStart(text, Math.max(0, start - 1));
    end = nextLine(text, end);
  }
  return { start, end };
}
