import { fileLimits } from "../limits.ts";

export const LF = 10;
export const CR = 13;

const BOM = Buffer.from("\ufeff");

export const bomLength = (bytes: Buffer) => (bytes.subarray(0, BOM.length).equals(BOM) ? BOM.length : 0);

/** Each line with its ending; the last may have none. */
export const splitLines = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

export const withLf = (text: string) => text.replaceAll("\r\n", "\n");

export const lineStart = (bytes: Buffer, offset: number) => (offset === 0 ? 0 : bytes.lastIndexOf(LF, offset - 1) + 1);

/** Where the line after the one at `offset` starts, or the end. */
export const nextLine = (bytes: Buffer, offset: number) => bytes.indexOf(LF, offset) + 1 || bytes.length;

export function numbered(number: number, line: string): string {
  const most = fileLimits.lineCharacters;
  if (line.length <= most) return `${number}\t${line}`;
  return `${number}\t${line.slice(0, most).toWellFormed()}… [line cut; bash can show the rest]`;
}

/** Converts between offsets and line numbers. It moves from its last answer, so a pass in order is linear. */
export class LineCursor {
  private line = 1;
  private start = 0;
  private end: number;

  constructor(private readonly bytes: Buffer) {
    this.end = nextLine(bytes, 0);
  }

  lineAt(offset: number): number {
    while (offset < this.start) this.back();
    while (offset >= this.end && this.end < this.bytes.length) this.forward();
    return this.line;
  }

  /** The end of the text for a line beyond the last. */
  offsetOf(line: number): number {
    while (line < this.line && this.start > 0) this.back();
    while (line > this.line && this.end < this.bytes.length) this.forward();
    return line > this.line ? this.end : this.start;
  }

  /** The ending of the line at `offset`, or of the one before if it has none. */
  endingAt(offset: number): string {
    this.lineAt(offset);
    const after = this.bytes[this.end - 1] === LF ? this.end : this.start;
    return this.bytes[after - 2] === CR ? "\r\n" : "\n";
  }

  /** A few numbered lines, for a message. */
  excerpt(first: number, count: number): string {
    const lines: string[] = [];
    for (let line = first; line < first + Math.min(count, 20); line++) {
      const start = this.offsetOf(line);
      if (start === this.bytes.length) break;
      const text = this.bytes.toString("utf8", start, Math.min(this.end, start + 4 * fileLimits.lineCharacters));
      lines.push(numbered(line, text.replace(/\r?\n$/, "")));
    }
    return lines.join("\n");
  }

  private forward() {
    this.start = this.end;
    this.end = nextLine(this.bytes, this.start);
    this.line++;
  }

  private back() {
    this.end = this.start;
    this.start = lineStart(this.bytes, this.start - 1);
    this.line--;
  }
}
