import { DrydockError } from "../../protocol/errors.ts";
import { cutAfter } from "../../protocol/shorten.ts";
import { printableLine } from "../engine/progress.ts";
import { buildLimits } from "./limits.ts";

export interface Heredoc {
  name: string;
  body: string;
  /** Its name was in quotes, so its variables stay as they are. */
  literal: boolean;
}

export interface Instruction {
  /** For people: where it stands and how it starts. */
  label: string;
  keyword: string;
  /** Each `--name=value` before the arguments. */
  flags: [name: string, value: string][];
  rest: string;
  heredocs: Heredoc[];
}

export interface Dockerfile {
  escape: string;
  instructions: Instruction[];
}

const LABEL_LENGTH = 120;
const isSkipped = (line: string) => /^\s*(#|$)/.test(line);

/** The words of a line with their quotes still on. */
export function splitWords(text: string, escaper = "\\"): string[] {
  const words = [""];
  let quote = "";
  for (let at = 0; at < text.length; at++) {
    let piece = text.charAt(at);
    if (!quote && /\s/.test(piece)) {
      if (words.at(-1)) words.push("");
      continue;
    }
    if (piece === escaper && quote !== "'") piece += text.charAt(++at);
    else if (piece === quote) quote = "";
    else if (!quote && (piece === '"' || piece === "'")) quote = piece;
    words[words.length - 1] += piece;
  }
  return words.filter(Boolean);
}

/** The arguments, if they are written as a JSON list of strings. */
export function jsonForm(text: string): string[] | undefined {
  try {
    const list: unknown = JSON.parse(text);
    return Array.isArray(list) && list.every((item) => typeof item === "string") ? list : undefined;
  } catch {
    return undefined;
  }
}

export function readInstruction(text: string, place: string): Instruction {
  const [, keyword = "", written = "", rest = ""] = /^(\S*)\s*((?:--[a-z]\S*\s+)*)(.*)$/s.exec(text.trim()) ?? [];
  const flags = [...written.matchAll(/--([^=\s]+)=?(\S*)/g)].map(([, name = "", value = ""]): [string, string] => [
    name,
    value,
  ]);
  const shown = printableLine(text);
  const label = `${place}, ${cutAfter(shown, LABEL_LENGTH)}`;
  return { label, keyword: keyword.toUpperCase(), flags, rest, heredocs: [] };
}

/** Takes a Dockerfile apart. Of the directives at its top only `escape` counts: `syntax` is a comment here. */
export function parseDockerfile(text: string, path: string): Dockerfile {
  const lines = text.split(/\r?\n/);
  const directives = lines.slice(
    0,
    lines.findIndex((line) => !/^#\s*\w+\s*=/.test(line)),
  );
  const escaper = directives.some((line) => /^#\s*escape\s*=\s*`/i.test(line)) ? "`" : "\\";
  const instructions: Instruction[] = [];
  let at = 0;

  function joinedLine(): string {
    let joined = "";
    while (at < lines.length) {
      const line = lines[at++] ?? "";
      if (isSkipped(line)) continue;
      if (!line.trimEnd().endsWith(escaper)) return joined + line;
      joined += line.trimEnd().slice(0, -1);
    }
    return joined;
  }

  function heredocOf(word: string, label: string): Heredoc[] {
    const [, stripTabs, quote, name] = /^\d*<<(-?)(["']?)([A-Za-z_][\w.-]*)\2$/.exec(word) ?? [];
    if (!name) return [];
    for (let body = ""; at < lines.length; ) {
      const line = (lines[at++] ?? "").replace(stripTabs ? /^\t+/ : "", "");
      if (line === name) return [{ name, body, literal: quote !== "" }];
      body += `${line}\n`;
    }
    throw new DrydockError("invalid", `${label}: no line ends the here-document. Add one that says ${name}.`);
  }

  while (at < lines.length) {
    if (isSkipped(lines[at] ?? "")) {
      at++;
      continue;
    }
    const place = `${path}:${at + 1}`;
    const instruction = readInstruction(joinedLine(), place);
    if (/^(RUN|COPY|ADD)$/.test(instruction.keyword)) {
      instruction.heredocs = splitWords(instruction.rest).flatMap((word) => heredocOf(word, instruction.label));
    }
    if (instructions.push(instruction) > buildLimits.instructions) {
      throw new DrydockError("too_large", `${path} has more than ${buildLimits.instructions} instructions. Join some.`);
    }
  }
  return { escape: escaper, instructions };
}
