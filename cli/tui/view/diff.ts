import { diffArrays } from "diff";
import { accent, bold, dim, green, red, type Style, unstyled } from "./style.ts";

/** A line of untrusted text, and how to show it. */
export interface Row {
  text: string;
  style: Style;
  /** Stays at the left when the text is wrapped. */
  sign?: string;
}

const linesOf = (text: string) => (text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : []);

const signed = (sign: string, style: Style) => (text: string) => ({ sign: `${sign} `, text, style });
const [added, removed, kept] = [signed("+", green), signed("-", red), signed(" ", dim)];

export const textRows = (text: string, style: Style = unstyled): Row[] =>
  linesOf(text).map((text) => ({ text, style }));

export function changeRows(before: string, after: string): Row[] {
  const [old, next] = [linesOf(before), linesOf(after)];
  const parts = diffArrays(old, next, { maxEditLength: 500 });
  if (!parts) return [...old.map(removed), ...next.map(added)];
  return parts.flatMap((part) => part.value.map(part.added ? added : part.removed ? removed : kept));
}

/** A unified diff, or the patch tool's own format. */
export function patchRows(patch: string): Row[] {
  return linesOf(patch).map((text) => {
    if (/^(diff |\*\*\* |(---|\+\+\+) (["ab]|\/dev\/null))/.test(text)) return { text, style: bold };
    if (text.startsWith("@@")) return { text, style: accent };
    const row = { "+": added, "-": removed, " ": kept }[text.charAt(0)];
    return row ? row(text.slice(1)) : { text, style: dim };
  });
}

export function changeCount(rows: Row[]): string {
  const count = (sign: string, style: Style) => {
    const lines = rows.filter((row) => row.sign === `${sign} `).length;
    return lines ? [style(`${sign}${lines}`)] : [];
  };
  return [...count("+", green), ...count("-", red)].join(" ");
}
