import type { Row } from "./diff.ts";
import { hanging, paragraph } from "./text.ts";

/** Wraps rows until `most` lines are full. `left` counts the rows that are not shown whole. */
export function layOut(rows: Row[], width: number, most = Infinity): { lines: string[]; left: number } {
  const lines: string[] = [];
  for (const [index, { text, style, sign = "" }] of rows.entries()) {
    const room = most - lines.length;
    const start = text.slice(0, (room + 1) * width);
    const wrapped = hanging(sign && style(sign), paragraph(start, width - sign.length, style));
    for (const line of wrapped.slice(0, room)) lines.push(line);
    if (wrapped.length > room || start !== text) return { lines, left: rows.length - index };
  }
  return { lines, left: 0 };
}
