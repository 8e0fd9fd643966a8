import { eastAsianWidth } from "get-east-asian-width";

let graphemes: Intl.Segmenter | undefined;

/** How many of a terminal's columns a line of inert text takes. */
export function columnsOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  graphemes ??= new Intl.Segmenter();
  let columns = 0;
  for (const { segment } of graphemes.segment(text)) {
    if (/^[\p{M}\p{Cf}]+$/u.test(segment)) continue;
    // The selector for emoji, and the halves of a flag.
    columns += /\ufe0f|[\u{1f1e6}-\u{1f1ff}]/u.test(segment) ? 2 : eastAsianWidth(segment.codePointAt(0) ?? 0);
  }
  return columns;
}
