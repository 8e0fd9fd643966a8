import { KiB, MiB } from "../../../protocol/limits.ts";

/** docs/tools.md lists these. */
export const fileLimits = {
  pathCharacters: 4096,
  /** Each text that a model hands to write, edit or apply_patch. */
  inputCharacters: 4 * MiB,
  outputCharacters: 50 * KiB,
  readLines: 2000,
  lineCharacters: 2000,
  imageBytes: 3.5 * MiB,
  editBytes: 64 * MiB,
  replacements: 100_000,
  patchFiles: 1000,
  patchedBytes: 256 * MiB,
  /** A hunk that is out of place or drifts costs a pass over its file. */
  hunkSearchBytes: 512 * MiB,
  searchLines: 500,
  searchLineBytes: 500,
  searchSeconds: 60,
  globWildcards: 10,
} as const;

export function describeSize(bytes: number): string {
  if (bytes < KiB) return `${bytes} bytes`;
  const [unit, name] = bytes < MiB ? [KiB, "KiB"] : [MiB, "MiB"];
  return `${Number((bytes / unit).toFixed(1))} ${name}`;
}

/** Lines of output, up to a number of lines and the size that a result may have. */
export class Page {
  readonly lines: string[] = [];
  private characters = 0;

  constructor(private readonly mostLines: number) {}

  /** False when the line does not fit. */
  add(line: string): boolean {
    this.characters += line.length + 1;
    if (this.lines.length >= this.mostLines || this.characters > fileLimits.outputCharacters) return false;
    this.lines.push(line);
    return true;
  }

  text(note?: string): string {
    return (note ? [...this.lines, `[${note}]`] : this.lines).join("\n");
  }
}
