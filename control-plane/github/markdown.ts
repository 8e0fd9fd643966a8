import { cutAfter } from "../../protocol/shorten.ts";

/** Takes no space, and keeps GitHub from reading what it splits as one word. */
const JOINER = "\u2060";

const TRIGGERS = /@(?=\w)|#(?=\d)|GH(?=-\d)|\/(?=(issues|pull)\/\d)|\[(?=(skip|no|ci|actions) )|\bskip(?=-checks)/gi;

/**
 * Text that mentions nobody, refers to no issue (so closes none) and skips no CI. A code block is not enough:
 * a squash merge copies a pull request's description into a commit message, where GitHub reads these again.
 */
const defuse = (text: string) => text.replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "").replace(TRIGGERS, `$&${JOINER}`);

/** Untrusted text as one plain line, for a title or a commit's subject. */
export const plainLine = (text: string, most = 200) => cutAfter(defuse(text.replace(/\s+/g, " ")).trim(), most);

/** Untrusted text within a line of Markdown, or a table's cell. */
export function inline(text: string, most = 500): string {
  const line = plainLine(text, most).replace(/\|/g, "∣");
  const ticks = "`".repeat(longestTicks(line) + 1);
  return line ? `${ticks} ${line} ${ticks}` : "";
}

/** Untrusted text as a block of Markdown, in which no image, link or HTML takes effect. */
export const block = (text: string, most = 8000) => fenced(cutAfter(defuse(text).trim(), most), "text");

/** The text exactly, in a fence that it cannot close. */
export function fenced(text: string, language: string): string {
  const fence = "`".repeat(Math.max(3, longestTicks(text) + 1));
  return `${fence}${language}\n${text}${text.endsWith("\n") ? "" : "\n"}${fence}`;
}

const longestTicks = (text: string) => (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
