import type { Term } from "../store/full-text.ts";

/** Scripts that put no spaces between words. */
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => `\\p{scx=${script}}`)
  .join("");
const LETTER = "[\\p{L}\\p{M}\\p{N}]";
const RUNS = new RegExp(`([${LETTER}&&[${UNSPACED}]]+)|[${LETTER}--[${UNSPACED}]]+`, "gv");

const LONGEST_WORD = 40;
/** A shorter start would stand for a large part of the index. */
const SHORTEST_PREFIX = 3;

/** Case, accents and full-width forms make no difference. */
const fold = (text: string) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC");

const clip = (word: string) => word.slice(0, LONGEST_WORD).replace(/\p{Surrogate}$/u, "");
const pairsOf = (characters: string[]) => characters.slice(1).map((second, index) => characters[index] + second);

/** What a text can be found by. Unspaced text gives each character and each pair, which needs no dictionary. */
export function* wordsOf(text: string): Generator<string> {
  for (const [run, unspaced] of fold(text).matchAll(RUNS)) {
    if (unspaced) yield* [...run, ...pairsOf([...run])];
    else yield clip(run);
  }
}

/** What a session must hold to match a search. Punctuation only separates. */
export const termsOf = (search: string): Term[] =>
  [...fold(search).matchAll(RUNS)].flatMap(([run, unspaced]) => {
    if (!unspaced) return { word: clip(run), isPrefix: run.length >= SHORTEST_PREFIX };
    const pairs = pairsOf([...run]);
    return (pairs.length > 0 ? pairs : [run]).map((word) => ({ word, isPrefix: false }));
  });
