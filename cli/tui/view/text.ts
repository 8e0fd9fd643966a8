import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { inert } from "../../output/print.ts";
import { t } from "../language.ts";
import { dim, look, type Style, unstyled } from "./style.ts";

/** Measuring text takes time that grows faster than its length, so a very long line is measured in pieces. */
const PIECES = /.{1,2000}/gsu;

/** All text that is not ours goes through this before it is styled. */
export const safe = (text: string) => inert(text).replaceAll("\t", "    ").toWellFormed();

export const clip = (line: string, width: number) =>
  look.plain || visibleWidth(line) <= width ? line : truncateToWidth(line, Math.max(1, width), "…");

export const oneLine = (text: string, width: number) =>
  clip(safe(text.trim().slice(0, 1000)).replace(/\s*\n\s*/g, " ⏎ "), width);

export const padded = (text: string, width: number) => text + " ".repeat(Math.max(0, width - visibleWidth(text)));

export const hasChinese = (text: string) => /[\u4e00-\u9fff]/.test(text);

/** A word, or one ideograph, with the closing marks and the spaces that must not start a line. */
const UNBROKEN = /(?:[\u4e00-\u9fff]|[^ \u4e00-\u9fff]*)[，。、；：！？）》」”]* */g;

/** The library breaks lines at spaces alone, and Chinese has none. */
function withBreaks(line: string, width: number): string {
  let used = 0;
  return line.replace(UNBROKEN, (unit) => {
    const needed = visibleWidth(unit);
    const breaks = used > 0 && needed > 0 && used + needed > width;
    used = breaks ? needed : used + needed;
    return breaks ? `\n${unit}` : unit;
  });
}

/** Wraps styled text. */
export function wrap(text: string, columns: number): string[] {
  if (look.plain) return text.split("\n");
  const width = Math.max(4, columns);
  return wrapTextWithAnsi(hasChinese(text) ? text.replace(/.+/g, (line) => withBreaks(line, width)) : text, width);
}

/** Wraps untrusted text. */
export const paragraph = (text: string, width: number, style: Style = unstyled) =>
  safe(text)
    .split("\n")
    .flatMap((line) => line.match(PIECES) ?? "")
    .flatMap((piece) => wrap(piece, width))
    .map(style);

/** Puts `first` before the first line, and lines the others up under it. */
export function hanging(first: string, lines: string[]): string[] {
  const indent = look.plain ? "" : " ".repeat(visibleWidth(first));
  return lines.map((line, index) => (index ? line && indent + line : first + line));
}

export const indented = (lines: string[]) => hanging(look.plain ? "" : "  ", lines);

export const moreLines = (count: number) =>
  t(`… ${count} more ${count === 1 ? "line" : "lines"}`, `… 还有 ${count} 行`);

/** Two columns, the second wrapped. */
export function table(rows: [label: string, value: string][], width: number, style: Style = dim): string[] {
  const column = Math.max(...rows.map(([label]) => visibleWidth(label))) + 2;
  return rows.flatMap(([label, value]) => hanging(style(padded(label, column)), paragraph(value, width - column)));
}

export function tokens(count: number): string {
  if (count < 1000) return String(count);
  const [scaled, unit] = count < 999_500 ? [count / 1000, "k"] : [count / 1e6, "M"];
  return `${Number(scaled.toFixed(scaled < 10 ? 1 : 0))}${unit}`;
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}
