import { CR, LF } from "./lines.ts";

/** What a match forgives. Each level includes the ones before it. */
export const tolerances = ["line endings", "quotes or trailing spaces", "indentation or spacing"] as const;
export type Tolerance = (typeof tolerances)[number];

export interface Span {
  start: number;
  end: number;
}

export interface Search {
  tolerance: Tolerance;
  /** The start of a line. */
  from?: number;
  /** The match must begin a line. */
  atLineStart?: boolean;
}

const SPACE = 32;
const isBlank = (byte: number | undefined) => byte === SPACE || byte === 9;
const endsLine = (bytes: Buffer, at: number) =>
  at === bytes.length || bytes[at] === LF || (bytes[at] === CR && bytes[at + 1] === LF);

/** The ASCII stand-in for a dash or curly quote, by the last byte of its UTF-8 form (E2 80 xx). */
function plainPunctuation(last = 0): number | undefined {
  if (last >= 0x90 && last <= 0x95) return 45;
  if (last >= 0x98 && last <= 0x9b) return 39;
  return last >= 0x9c && last <= 0x9f ? 34 : undefined;
}

/** Hands over the text without what the tolerance forgives, a byte at a time, until `take` returns true. */
function fold(bytes: Buffer, search: Search, take: (byte: number, start: number, end: number) => boolean): void {
  const level = tolerances.indexOf(search.tolerance);
  let keptBlanksEnd = 0;
  for (let start = search.from ?? 0, end = start; start < bytes.length; start = end) {
    let byte = bytes[end++] ?? 0;
    if (byte === CR && bytes[end] === LF) {
      byte = LF;
      end++;
    } else if (level > 0 && isBlank(byte) && start >= keptBlanksEnd) {
      while (isBlank(bytes[end])) end++;
      if (endsLine(bytes, end) || (level > 1 && (start === 0 || bytes[start - 1] === LF))) continue;
      if (level > 1) byte = SPACE;
      else [keptBlanksEnd, end] = [end, start + 1];
    } else if (level > 0 && byte === 0xc2 && bytes[end] === 0xa0) {
      byte = SPACE;
      end++;
    } else if (level > 0 && byte === 0xe2 && bytes[end] === 0x80) {
      const plain = plainPunctuation(bytes[end + 1]);
      if (plain) [byte, end] = [plain, end + 2];
    }
    if (take(byte, start, end)) return;
  }
}

/**
 * Visits each place where `needle` stands in `text`, overlapping ones too, until `visit` returns true.
 * Knuth-Morris-Pratt over the folded bytes: linear on any input, with memory for the needle only.
 */
export function findMatches(text: Buffer, needle: Buffer, search: Search, visit: (span: Span) => boolean): void {
  const pattern = new Uint8Array(needle.length);
  const fallback = new Uint32Array(needle.length + 1);
  const advance = (matched: number, byte: number) => {
    let kept = matched;
    while (kept > 0 && pattern[kept] !== byte) kept = fallback[kept] ?? 0;
    return pattern[kept] === byte ? kept + 1 : 0;
  };
  let length = 0;
  fold(needle, { tolerance: search.tolerance }, (byte) => {
    pattern[length] = byte;
    fallback[length + 1] = length === 0 ? 0 : advance(fallback[length] ?? 0, byte);
    length++;
    return false;
  });
  if (length === 0) return;

  const starts = new Uint32Array(length);
  let [slot, matched] = [0, 0];
  fold(text, search, (byte, start, end) => {
    starts[slot++] = start;
    if (slot === length) slot = 0;
    matched = advance(matched, byte);
    if (matched < length) return false;
    matched = fallback[length] ?? 0;
    const span = withEdges(text, needle, search, starts[slot] ?? 0, end);
    return span !== undefined && visit(span);
  });
}

/** Takes back the blanks that folding dropped from the ends of a match, and checks what borders it. */
function withEdges(text: Buffer, needle: Buffer, search: Search, from: number, to: number): Span | undefined {
  let [start, end] = [from, to];
  const beginsLine = (at: number) => at === 0 || text[at - 1] === LF;
  if (search.tolerance !== "line endings") {
    if (!isBlank(text[from]) && (search.tolerance === "indentation or spacing" || endsLine(text, from))) {
      let indent = from;
      while (isBlank(text[indent - 1])) indent--;
      if (beginsLine(indent) || isBlank(needle[0])) start = indent;
      if (isBlank(needle[0]) && start === from && !beginsLine(from) && !endsLine(text, from)) return undefined;
    }
    if (isBlank(needle.at(-1))) {
      while (isBlank(text[end])) end++;
      if (end === to && !endsLine(text, end) && !beginsLine(end)) return undefined;
    }
  }
  return search.atLineStart && !beginsLine(start) ? undefined : { start, end };
}
