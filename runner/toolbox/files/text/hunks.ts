import { DrydockError } from "../../../../protocol/errors.ts";
import { fileLimits } from "../limits.ts";
import { bomLength, CR, LF, LineCursor, nextLine } from "./lines.ts";
import { findMatches, type Search, type Span, type Tolerance, tolerances } from "./match.ts";
import { explainMiss } from "./nearest.ts";
import { listLines } from "./replace.ts";
import { type Replacement, rewrite, type Steps, splice, textBefore } from "./rewrite.ts";

export interface Hunk {
  /** Each ends with a newline. */
  steps: Steps;
  /** Lines to pass first, such as a class and then a method. */
  anchors: string[];
  /** Where the patch says the hunk starts. It only settles a choice among matches. */
  line?: number;
  atEnd?: boolean;
  /** Whether the file ends with a newline afterwards, when the patch says. */
  finalNewline?: boolean;
}

/** Bytes that the hunks of one patch may still search. */
export const newSearchBudget = (): { left: number } => ({ left: fileLimits.hunkSearchBytes });

type Match = Span & { tolerance: Tolerance };

/** Finds the hunks of one file, each after the one before. */
class HunkFinder {
  readonly cursor: LineCursor;
  private from = 0;
  /** How far the last hunk was from its stated line. */
  private drift = 0;

  constructor(
    private readonly text: Buffer,
    private readonly budget: { left: number },
  ) {
    this.cursor = new LineCursor(text);
  }

  find(hunk: Hunk, name: string): Match {
    let anchor: number | undefined;
    for (const line of hunk.anchors) {
      anchor = this.findAnchor(line, anchor === undefined ? this.from : nextLine(this.text, anchor), name);
    }
    const stated = hunk.line === undefined ? undefined : this.cursor.offsetOf(hunk.line + this.drift);
    const expected = hunk.atEnd ? this.text.length : stated;
    const needle = Buffer.from(textBefore(hunk.steps));
    if (needle.length === 0) {
      const start = expected ?? (anchor === undefined ? this.text.length : nextLine(this.text, anchor));
      return { start, end: start, tolerance: "line endings" };
    }
    const match =
      this.findLines(needle, anchor ?? this.from, expected, name) ??
      (anchor === undefined && this.from > 0 ? this.findLines(needle, 0, expected, name) : undefined);
    if (!match) {
      const where = anchor === undefined ? "" : ` after line ${this.cursor.lineAt(anchor)}`;
      throw new DrydockError("not_found", `${name} does not match${where}. ${explainMiss(this.text, needle)}`);
    }
    if (hunk.line !== undefined) this.drift = this.cursor.lineAt(match.start) - hunk.line;
    this.from = match.end;
    return match;
  }

  /** An exact match nearest to `expected`, or else the first; a loose one only when nothing else could be meant. */
  private findLines(needle: Buffer, from: number, expected: number | undefined, name: string): Match | undefined {
    const goal = expected ?? from;
    const distance = (span: Span) => Math.abs(span.start - goal);
    for (const tolerance of tolerances) {
      const exact = tolerance === "line endings";
      let spans: Span[] = [];
      this.search(needle, { tolerance, from, atLineStart: true }, (span) => {
        const [best] = spans;
        if (exact) {
          if (!best || distance(span) < distance(best)) spans = [span];
          return span.start >= goal;
        }
        const certain = span.start === expected || (span.end === expected && expected === this.text.length);
        if (certain) spans = [span];
        else if (spans.length <= 20) spans.push(span);
        return certain;
      });
      if (spans.length > 1) {
        const problem = `does not match as written, and apart from ${tolerance} it matches more than once`;
        const places = listLines(this.cursor, spans);
        throw new DrydockError("conflict", `${name} ${problem}, at ${places}. Copy the lines exactly.`);
      }
      if (spans[0]) return { ...spans[0], tolerance };
    }
    return undefined;
  }

  /** A whole line is preferred to the start of one. Hunks in one function may each repeat its anchor. */
  private findAnchor(anchor: string, after: number, name: string): number {
    for (const from of new Set([after, 0])) {
      for (const needle of [`${anchor}\n`, anchor]) {
        let found: number | undefined;
        this.search(Buffer.from(needle), { tolerance: "indentation or spacing", from, atLineStart: true }, (span) => {
          found = span.start;
          return true;
        });
        if (found !== undefined) return found;
      }
    }
    const miss = explainMiss(this.text, Buffer.from(anchor));
    throw new DrydockError("not_found", `${name} names a line after @@ that is not in the file. ${miss}`);
  }

  private search(needle: Buffer, search: Search & { from: number }, visit: (span: Span) => boolean): void {
    if (this.budget.left < 0) {
      throw new DrydockError("too_large", "Too many hunks need a search of a large file. Send fewer at a time.");
    }
    let reached = this.text.length;
    findMatches(this.text, needle, search, (span) => {
      const done = visit(span);
      if (done) reached = span.end;
      return done;
    });
    this.budget.left -= reached - search.from;
  }
}

const hasCarriageReturns = (hunk: Hunk) => hunk.steps.some((step) => step.endsWith("\r\n"));

/** The file after its hunks, with a note for each that matched only loosely. */
export function applyHunks(path: string, file: Buffer, hunks: Hunk[], budget: { left: number }) {
  const bom = hunks.some(({ steps }) => steps.some((step) => step[1] === "\ufeff")) ? 0 : bomLength(file);
  let text = file.subarray(bom);
  let finalNewline = text.length === 0 || text.at(-1) === LF;
  if (!finalNewline) {
    // Every line of a hunk has an ending, so the last line is lent one.
    const spelledOut = hunks.some((hunk) => hunk.finalNewline !== undefined && hasCarriageReturns(hunk));
    text = Buffer.concat([text, Buffer.from(spelledOut ? "\n" : new LineCursor(text).endingAt(text.length))]);
  }

  const finder = new HunkFinder(text, budget);
  const notes: string[] = [];
  const replacements = hunks.map((hunk, at): Replacement => {
    const match = finder.find(hunk, `Hunk ${at + 1} of ${path}`);
    if (match.tolerance !== "line endings") {
      notes.push(`hunk ${at + 1} differed in ${match.tolerance} at line ${finder.cursor.lineAt(match.start)}`);
    }
    if (match.end === text.length) finalNewline = hunk.finalNewline ?? finalNewline;
    // A hunk that spells out the file's endings, as git does, also means the endings that it adds.
    const literal =
      hasCarriageReturns(hunk) && text.toString("utf8", match.start, match.end) === textBefore(hunk.steps);
    return rewrite(text, match, hunk.steps, match.tolerance, literal ? null : finder.cursor.endingAt(match.start));
  });
  replacements.sort((a, b) => a.start - b.start || a.end - b.end);
  const clash = replacements.find(({ start }, at) => start < (replacements[at - 1]?.end ?? 0));
  if (clash) {
    const line = finder.cursor.lineAt(clash.start);
    throw new DrydockError("conflict", `Two hunks of ${path} overlap at line ${line}. Join them into one.`);
  }

  let patched = splice(text, replacements);
  if (!finalNewline) patched = patched.subarray(0, patched.at(-2) === CR ? -2 : -1);
  return { bytes: Buffer.concat([file.subarray(0, bom), patched]), notes };
}
