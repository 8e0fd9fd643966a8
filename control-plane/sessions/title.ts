import { oneLine } from "../../protocol/shorten.ts";
import { storableText } from "../../protocol/storage.ts";
import type { SessionRecord } from "./record.ts";

const LONGEST = 60;
/** An opening like "Hi." or "One thing." says too little to stand alone. */
const SHORTEST_SENTENCE = 16;
const LOOKED_AT = 2000;

export const storableLine = (text: string) => oneLine(storableText(text));

const withoutMarkup = (line: string) =>
  line
    .replace(/^\s*((#{1,6}|>|[-*+]|\d+[.)]|\[[ x]\])\s+)+/, "")
    .replace(/\[([^[\]]+)\]\([^()]*\)/g, "$1")
    .replace(/(?<!\S)\*\*([^*/\s][^*]*)\*\*/g, "$1")
    .replace(/`([^`]+)`/g, "$1");

function shorten(text: string): string {
  const characters = Array.from(text);
  if (characters.length <= LONGEST) return text;
  const start = characters.slice(0, LONGEST).join("");
  const lastSpace = start.lastIndexOf(" ");
  const kept = lastSpace > LONGEST / 2 ? start.slice(0, lastSpace) : characters.slice(0, LONGEST - 1).join("");
  return `${kept.replace(/[,;:，、；：]$/, "")}…`;
}

/** Takes a model's title, unless the session already has one that was chosen. */
export function takeTitle(session: SessionRecord, offered: string): void {
  const title = titleOf(offered);
  if (session.state.titled || !title) return;
  session.state.titled = true;
  session.title = title;
  session.unindexed_after = 0;
}

/** The first sentence of a prompt's first line of prose, as plain text. */
export function titleOf(prompt: string): string {
  const start = prompt.trimStart().slice(0, LOOKED_AT);
  const prose = start.replace(/^ *(```|~~~).*$[\s\S]*?^ *\1.*$/gm, "");
  const lines = `${prose}\n${start}`.split(/[\r\n]/).filter((line) => !/^ *(```|~~~)[\w-]*$/.test(line));
  const line = storableLine(withoutMarkup(lines.find((each) => /[\p{L}\p{N}]/u.test(each)) ?? start));
  const ends = [...line.matchAll(/(?<!\b(e\.g|i\.e|vs|etc))[.?!](?= )|[。？！]/g)];
  const end = ends.find(({ index }) => Buffer.byteLength(line.slice(0, index)) >= SHORTEST_SENTENCE);
  return shorten(line.slice(0, end && end.index + 1).replace(/(?<=[^.\s])[.:。：]$/, ""));
}
