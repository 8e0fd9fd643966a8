import { Transform } from "node:stream";

/** A state of an Aho-Corasick automaton: the longest end of the text so far that starts a pattern. */
export class State {
  readonly next = new Map<number, State>();
  fallback: State = this;
  /** The longest pattern that ends here. */
  match: { length: number; name: string } | undefined;
  /** How many of the last characters could still grow into a pattern. */
  undecided = 0;

  constructor(readonly depth: number) {}

  step(code: number): State {
    for (let state: State = this; ; state = state.fallback) {
      const next = state.next.get(code);
      if (next) return next;
      if (state.depth === 0) return state;
    }
  }
}

export interface Patterns {
  root: State;
  /** No pattern is shorter. */
  window: number;
  /** By the last two characters of a window: how far it can move and pass no pattern's start. Most text goes unread. */
  shifts: Uint8Array;
  longest: number;
}

const WIDEST_WINDOW = 64;

const pairAt = (text: string, index: number) => ((text.charCodeAt(index) << 6) ^ text.charCodeAt(index + 1)) & 0x3fff;

const isInWord = (code: number) => code > 0x20 && code < 0x7f;

/** Each pattern has at least two characters. */
export function compilePatterns(patterns: (readonly [text: string, name: string])[]): Patterns {
  const root = new State(0);
  const window = patterns.reduce((shortest, [text]) => Math.min(shortest, text.length), WIDEST_WINDOW);
  const shifts = new Uint8Array(0x4000).fill(window - 1);
  for (const [text, name] of patterns) {
    let state = root;
    for (let index = 0; index < text.length; index++) {
      const next = state.next.get(text.charCodeAt(index)) ?? new State(index + 1);
      state.next.set(text.charCodeAt(index), next);
      state = next;
    }
    state.match ??= { length: text.length, name };
    for (let shift = 0; shift < window - 1; shift++) {
      const pair = pairAt(text, window - 2 - shift);
      shifts[pair] = Math.min(shift, shifts[pair] ?? 0);
    }
  }
  const queue = [root];
  for (const parent of queue) {
    for (const [code, state] of parent.next) {
      state.fallback = parent === root ? root : parent.fallback.step(code);
      state.match ??= state.fallback.match;
      state.undecided = state.next.size > 0 ? state.depth : state.fallback.undecided;
      queue.push(state);
    }
  }
  return { root, window, shifts, longest: queue.at(-1)?.depth ?? 0 };
}

/** The first place from `index` on where a pattern could start, even one that the text's end cuts short. */
function nextCandidate({ window, shifts }: Patterns, text: string, index: number): number {
  let start = index;
  while (start + window <= text.length) {
    const shift = shifts[pairAt(text, start + window - 2)];
    if (!shift) break;
    start += shift;
  }
  return start;
}

/** What takes a match's place: a label once for matches that overlap, then a filler for each character. */
export interface Replacement {
  label(name: string): string;
  filler: string;
}

/** Replaces patterns in a text that comes in pieces. The result does not depend on where the pieces were cut. */
export class Scanner {
  private state: State;
  private held = "";
  /** Positions count from the start of the whole text. */
  private released = 0;
  /** How long the text's unfinished last word is, up to the length of the longest pattern. */
  private word = 0;
  private readonly spans: { start: number; end: number; name: string }[] = [];

  constructor(
    private readonly patterns: Patterns,
    private readonly replacement: Replacement,
  ) {
    this.state = patterns.root;
  }

  push(text: string): string {
    const { root } = this.patterns;
    const offset = this.released + this.held.length;
    let state = this.state;
    for (let index = 0; index < text.length; index++) {
      if (state === root) index = nextCandidate(this.patterns, text, index);
      state = state.step(text.charCodeAt(index));
      if (state.match) this.cover(offset + index + 1, state.match);
    }
    this.state = state;
    this.held += text;
    // Were only the starts of secrets held back, whoever watched the pieces could guess one letter by letter.
    this.measureWord(text);
    return this.release(offset + text.length - Math.max(state.undecided, this.word));
  }

  flush(): string {
    this.state = this.patterns.root;
    this.word = 0;
    return this.release(this.released + this.held.length);
  }

  private measureWord(text: string): void {
    const { longest } = this.patterns;
    let length = 0;
    while (length < longest && isInWord(text.charCodeAt(text.length - 1 - length))) length++;
    this.word = Math.min(longest, length === text.length ? this.word + length : length);
  }

  private cover(end: number, { length, name }: { length: number; name: string }): void {
    let span = { start: end - length, end, name };
    for (let last = this.spans.at(-1); last && last.end > span.start; last = this.spans.at(-1)) {
      this.spans.pop();
      if (last.start < span.start) span = { ...last, end };
    }
    this.spans.push(span);
  }

  private release(until: number): string {
    const from = this.released;
    let output = "";
    let position = from;
    let finished = 0;
    for (const { start, end, name } of this.spans) {
      if (start >= until) break;
      if (start >= from) output += this.held.slice(position - from, start - from) + this.replacement.label(name);
      position = Math.min(end, until);
      output += this.replacement.filler.repeat(position - Math.max(start, from));
      if (end <= until) finished++;
    }
    output += this.held.slice(position - from, until - from);
    this.spans.splice(0, finished);
    this.held = this.held.slice(until - from);
    this.released = until;
    return output;
  }
}

export const scanText = (scanner: Scanner, text: string) => scanner.push(text) + scanner.flush();

export const scanBytes = (scanner: Scanner) =>
  new Transform({
    transform: (chunk: Buffer, _, done) => done(null, Buffer.from(scanner.push(chunk.toString("latin1")), "latin1")),
    flush: (done) => done(null, Buffer.from(scanner.flush(), "latin1")),
  });
