import { shortLine } from "../source.ts";
import { chunkAt, fullName } from "./entry.ts";
import { nearest } from "./meaning.ts";
import { fuse, type Hit, type Rarities, rank } from "./rank.ts";
import type { View } from "./view.ts";
import { termsIn } from "./words.ts";

interface Search {
  query: string;
  path?: string | undefined;
  limit: number;
  /** The query's embedding. */
  meaning?: { model: string; vector: number[] } | undefined;
}

const LINES_PER_HIT = 3;

function describe(view: View, { entry, chunk }: Hit, rarities: Rarities): string[] {
  const [first, last, of] = chunkAt(entry, chunk);
  const definition = entry.definitions[of];
  const worth = (text: string, line: number) =>
    line === definition?.line
      ? Number.MAX_VALUE
      : termsIn(shortLine(text)).reduce((sum, term) => sum + (rarities.get(term) ?? 0), 0);
  const telling = view
    .lines(entry)
    .slice(first, last + 1)
    .map((text, offset) => ({ text, line: first + offset, worth: worth(text, first + offset) }))
    .filter((each) => each.worth > 0)
    .sort((a, b) => b.worth - a.worth)
    .slice(0, LINES_PER_HIT)
    .sort((a, b) => a.line - b.line);
  return [
    `${view.shown(entry)}:${first + 1}-${last + 1}${definition ? ` ${fullName(definition)}` : ""}`,
    ...telling.map(({ text, line }) => `  ${line + 1}: ${shortLine(text)}`),
  ];
}

export function search(view: View, { query, path, limit, meaning }: Search): string[] {
  const entries = view.under(path);
  if (entries.length === 0) return ["There are no source files here in a language that is indexed. Use grep."];
  const { hits, rarities } = rank(view.index, entries, query);
  const ranked = meaning ? fuse(hits, nearest(entries, meaning.model, meaning.vector)) : hits;
  if (ranked.length === 0) return ["No matches. Try other words, or grep."];
  return ranked.slice(0, limit).flatMap((hit) => describe(view, hit, rarities));
}
