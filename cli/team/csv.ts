import { inert } from "../output/print.ts";

/** A spreadsheet runs a cell that starts like a formula, even after blanks, unless an apostrophe comes first. */
const FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\n]/;

function cell(value: string): string {
  const text = inert(value);
  return `"${FORMULA.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

export const csvRow = (values: string[]) => values.map(cell).join(",");
