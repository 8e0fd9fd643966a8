import { diffArrays } from "diff";
import { DrydockError } from "../../../../protocol/errors.ts";
import { requireEditableSize } from "../inspect.ts";
import { fileLimits } from "../limits.ts";
import { bomLength, LineCursor, splitLines, withLf } from "./lines.ts";
import { findMatches, type Span, tolerances } from "./match.ts";
import { explainMiss } from "./nearest.ts";
import { regionOf } from "./region.ts";
import { rewrite, type Steps, splice } from "./rewrite.ts";

export interface Edit {
  path: string;
  oldText: string;
  newText: string;
  replaceAll?: boolean;
}

const LISTED_MATCHES = 20;

/** Finds the lines that an edit leaves alone, so that they keep their bytes. */
function stepsBetween(oldText: string, newText: string): Steps {
  const [before, after] = [splitLines(oldText), splitLines(newText)];
  const parts = diffArrays(before, after, { maxEditLength: 1000 });
  if (!parts) return [...before.map((line) => `-${line}`), ...after.map((line) => `+${line}`)];
  return parts.flatMap(({ added, removed, value }) => value.map((line) => (added ? "+" : removed ? "-" : " ") + line));
}

export function listLines(cursor: LineCursor, spans: Span[]): string {
  const lines = [...new Set(spans.slice(0, LISTED_MATCHES).map(({ start }) => cursor.lineAt(start)))];
  return `${lines.length > 1 ? "lines" : "line"} ${lines.join(", ")}${spans.length > LISTED_MATCHES ? " and more" : ""}`;
}

/** The file after an edit, and what to tell the model. */
export function replaceText(file: Buffer, edit: Edit): { bytes: Buffer; report: string } {
  const { path } = edit;
  const bom = bomLength(file);
  const clean = (written: string) => withLf(bom ? written.replace(/^\ufeff/, "") : written);
  const [text, oldText, newText] = [file.subarray(bom), clean(edit.oldText), clean(edit.newText)];
  if (oldText === "") throw new DrydockError("invalid", "old_string is empty. To create or fill a file, use write.");
  if (oldText === newText) {
    throw new DrydockError("invalid", "old_string and new_string are the same, line endings aside. Nothing to do.");
  }
  const needle = Buffer.from(oldText);
  const cursor = new LineCursor(text);
  const region = regionOf(text, needle);
  for (const tolerance of tolerances) {
    const exact = tolerance === "line endings";
    const all = exact && edit.replaceAll;
    const spans: Span[] = [];
    findMatches(text.subarray(0, region.end), needle, { tolerance, from: region.start }, (span) => {
      if (!all || span.start >= (spans.at(-1)?.end ?? 0)) spans.push(span);
      return spans.length > (all ? fileLimits.replacements : LISTED_MATCHES);
    });
    const [first] = spans;
    if (!first) continue;
    if (spans.length > fileLimits.replacements) {
      throw new DrydockError("too_large", `${path} has over ${fileLimits.replacements} matches. Use sed in bash.`);
    }
    const places = listLines(cursor, spans);
    if (spans.length > 1 && !all) {
      const message = exact
        ? `old_string is in ${path} more than once, at ${places}. Add surrounding lines to pick one, or set replace_all.`
        : `old_string is not in ${path} as written, and apart from ${tolerance} it matches more than once, at ${places}. Copy the text exactly.`;
      throw new DrydockError("conflict", message);
    }
    requireEditableSize(path, file.length + spans.length * (Buffer.byteLength(newText) - needle.length));
    const steps = stepsBetween(oldText, newText);
    const replacements = spans.map((span) => rewrite(text, span, steps, tolerance, cursor.endingAt(span.start)));
    const edited = splice(text, replacements);
    const bytes = Buffer.concat([file.subarray(0, bom), edited]);
    const done = `Edited ${path}${spans.length > 1 ? ` in ${spans.length} places,` : ""} at ${places}.`;
    if (exact) return { bytes, report: done };
    const result = new LineCursor(edited).excerpt(cursor.lineAt(first.start), splitLines(newText).length || 1);
    return { bytes, report: `${done} old_string differed in ${tolerance}; the text is now:\n${result}` };
  }
  throw new DrydockError("not_found", `old_string is not in ${path}. ${explainMiss(text, needle)}`);
}
