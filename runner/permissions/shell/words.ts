import { HOLE, type Word } from "./script.ts";

/** What a word's reader needs from the reader of the tree around it. */
export interface Surroundings {
  source: string;
  /** Reads the `$(…)`, `<(…)`, `$((…))` or `${…}` that starts here, and says where it ends. */
  expansionAt(index: number): number | undefined;
  readScript(source: string): void;
  doubt(reason: string): void;
}

/** `word` is one word; in `pattern`, operators and spaces are text; in `document`, quotes are too. */
export type Syntax = "word" | "pattern" | "document";

export const MISREAD = "its syntax is too unusual to read with certainty";

const plainText = /[^\\'"`$<>\s;&|(){},.*?[]+/y;
const parameter = /\$([A-Za-z_]\w*|[\d@*#?$!-])/y;
const ansiString = /\$'((?:[^'\\]|\\.)*)'/sy;
const backquoted = /`((?:[^`\\]|\\.)*)`/sy;
const singleQuoted = /'([^']*)'/y;
const ansiLetters: Record<string, string> = { n: "\n", t: "\t", r: "\r", "\\": "\\", "'": "'", '"': '"' };

const decodeAnsi = (text: string) =>
  text.replace(/\\(?:x([\da-f]{1,2})|([0-7]{1,3})|(.))/gis, (_, hex?: string, octal?: string, letter?: string) => {
    if (letter) return ansiLetters[letter] ?? HOLE;
    return String.fromCharCode(hex ? Number.parseInt(hex, 16) : Number.parseInt(octal ?? "", 8) % 256);
  });

/**
 * Reads a word from its source text, as bash would. The grammar only says where the word lies: it overlooks some
 * substitutions and joins some lines, and reading the text is what notices that.
 */
export function readWord(around: Surroundings, start: number, end: number, syntax: Syntax): Word {
  const source = around.source.slice(0, end);
  let text = "";
  let spreads = false;
  let quoted = syntax === "document";
  /** Where the outermost open brace stands in `text`, and whether it holds a list. */
  let brace: { from: number; list: boolean } | undefined;
  let at = start;

  function take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = at;
    const match = pattern.exec(source);
    if (match) at = pattern.lastIndex;
    return match;
  }

  function takeExpansion(): boolean {
    const from = at;
    const inner = take(backquoted)?.[1];
    if (inner !== undefined) around.readScript(inner.replace(quoted ? /\\([`$\\"])/g : /\\([`$\\])/g, "$1"));
    else if (/^(\$[({[]|`)/.test(source.slice(at, at + 2)) || (!quoted && /^[<>]\(/.test(source.slice(at, at + 2)))) {
      const after = around.expansionAt(at);
      if (after === undefined) around.doubt(MISREAD);
      at = after ?? at + 2;
    } else if (!take(parameter)) return false;
    text += HOLE;
    spreads ||= !quoted || source.slice(from, at).includes("@");
    return true;
  }

  function takeUnquoted(character: string): void {
    if (syntax === "word" && /[ \t\n;&|()<>']/.test(character)) around.doubt(MISREAD);
    if ("*?".includes(character) || (character === "[" && source.includes("]", at))) spreads = true;
    if (character === "{") brace ??= { from: text.length, list: false };
    if (brace && (character === "," || (character === "." && source[at] === "."))) brace.list = true;
    if (brace?.list && character === "}") {
      text = text.slice(0, brace.from) + HOLE;
      spreads = true;
    } else text += character;
  }

  while (at < end) {
    const plain = take(plainText)?.[0] ?? (quoted ? undefined : take(singleQuoted)?.[1]);
    const ansi = plain === undefined && !quoted ? take(ansiString)?.[1] : undefined;
    if (plain !== undefined || ansi !== undefined) text += plain ?? decodeAnsi(ansi ?? "");
    else if (!takeExpansion()) {
      const character = source.charAt(at++);
      if (character === "\\") {
        const next = source.charAt(at++);
        if (next !== "\n") text += quoted && !'$`"\\'.includes(next) ? `\\${next}` : next;
      } else if (character === "$" && source.startsWith("\\\n", at)) around.doubt(MISREAD);
      else if (character === '"' && syntax !== "document") quoted = !quoted;
      else if (quoted) text += character;
      else if (character !== "$" || source[at] !== '"') takeUnquoted(character);
    }
  }
  if (at > end || (quoted && syntax !== "document")) around.doubt(MISREAD);
  return { text, spreads };
}
