import { PassThrough, type Transform } from "node:stream";
import { formsOf } from "./forms.ts";
import { compilePatterns, type Replacement, Scanner, scanBytes, scanText } from "./scanner.ts";

export interface Redactor {
  text(text: string): string;
  bytes(): Transform;
  /** For one text that comes in pieces. `push` holds back the last word, and any end that could start a secret; `flush` gives it up. */
  deltas(): { push(text: string): string; flush(): string };
}

const unchanged: Redactor = {
  text: (text) => text,
  bytes: () => new PassThrough(),
  deltas: () => ({ push: (text) => text, flush: () => "" }),
};

function redactorOf(forms: (readonly [text: string, name: string])[], replacement: Replacement): Redactor {
  if (forms.length === 0) return unchanged;
  const patterns = compilePatterns(forms);
  const deltas = () => new Scanner(patterns, replacement);
  return { text: (text) => scanText(deltas(), text), bytes: () => scanBytes(deltas()), deltas };
}

/** Replaces each secret, in any of its usual encodings, with `[redacted:NAME]`. */
export const createRedactor = (secrets: (readonly [name: string, value: string])[]): Redactor =>
  redactorOf(
    secrets.flatMap(([name, value]) => formsOf(value).map((form) => [form, name] as const)),
    { label: (name) => `[redacted:${name}]`, filler: "" },
  );

/** Overwrites each of these texts with as many asterisks, for data whose length is already promised. */
export const createMask = (texts: string[]): Redactor =>
  redactorOf(
    texts.map((text) => [text, ""] as const),
    { label: () => "", filler: "*" },
  );
