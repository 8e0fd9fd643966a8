import { splitLines } from "./lines.ts";
import type { Span, Tolerance } from "./match.ts";

/** Lines that start with " " (kept), "-" or "+", and end with their newline if they have one. */
export type Steps = string[];

export interface Replacement extends Span {
  bytes: Buffer;
}

/** The text that the steps expect to find. */
export const textBefore = (steps: Steps) => steps.map((step) => (step[0] === "+" ? "" : step.slice(1))).join("");

const indentOf = (line: string) => /^[ \t]*/.exec(line)?.[0] ?? "";
const isEmpty = (line: string) => /^\r?\n?$/.test(line.slice(indentOf(line).length));

/** Learns from the matched lines how the model's indentation maps to the file's. */
function reindenter(written: string[], found: string[]): (line: string) => string {
  const known = new Map<string, string>();
  for (const [at, line] of written.entries()) {
    if (!isEmpty(line)) known.set(indentOf(line), indentOf(found[at] ?? ""));
  }
  const pairs = [...known].sort(([a], [b]) => a.length - b.length);
  if (pairs.every(([from, to]) => from === to)) return (line) => line;
  const [lowFrom, lowTo] = pairs[0] ?? ["", ""];
  const [highFrom, highTo] = pairs.at(-1) ?? ["", ""];
  let scale = 1;
  if (pairs.length > 1) scale = (highTo.length - lowTo.length) / (highFrom.length - lowFrom.length);
  else if (lowFrom && lowTo && lowFrom[0] !== lowTo[0]) scale = lowTo.length / lowFrom.length;
  else if (lowTo[0] === "\t") scale = 1 / 4;
  if (!(scale > 0 && scale <= 8)) scale = 1;
  return (line) => {
    if (isEmpty(line)) return line;
    const indent = indentOf(line);
    const width = Math.max(0, Math.round(lowTo.length + (indent.length - lowFrom.length) * scale));
    return (known.get(indent) ?? (highTo[0] ?? indent[0] ?? " ").repeat(width)) + line.slice(indent.length);
  };
}

/**
 * Carries out the steps on a match. Kept lines keep the file's bytes. Added lines take the file's indentation, and the
 * ending of the line they replace or follow; with a null `ending` they keep their own.
 */
export function rewrite(
  text: Buffer,
  span: Span,
  steps: Steps,
  tolerance: Tolerance,
  ending: string | null,
): Replacement {
  // Latin-1 maps each byte to one character and back, whatever the file's encoding.
  const found = splitLines(text.toString("latin1", span.start, span.end));
  const reindent = tolerance === "indentation or spacing" ? reindenter(splitLines(textBefore(steps)), found) : String;
  const lines: string[] = [];
  let [next, replaced, current] = [0, 0, ending];
  for (const step of steps) {
    const source = found[step[0] === "+" ? Math.min(replaced++, next - 1) : next++] ?? "";
    if (current && source.endsWith("\n")) current = source.endsWith("\r\n") ? "\r\n" : "\n";
    if (step[0] === " ") {
      lines.push(source);
      replaced = next;
    } else if (step[0] === "+") {
      const line = Buffer.from(reindent(step.slice(1))).toString("latin1");
      lines.push(current ? line.replace(/\r?\n$/, current) : line);
      replaced = Math.min(replaced, next);
    }
  }
  return { ...span, bytes: Buffer.from(lines.join(""), "latin1") };
}

/** The replacements are in order and do not overlap. */
export function splice(text: Buffer, replacements: Replacement[]): Buffer {
  const parts = replacements.flatMap(({ start, bytes }, at) => [
    text.subarray(replacements[at - 1]?.end ?? 0, start),
    bytes,
  ]);
  return Buffer.concat([...parts, text.subarray(replacements.at(-1)?.end ?? 0)]);
}
