const GRAMMARS = ["javascript", "typescript", "tsx", "python", "go", "rust", "java"] as const;
export type Grammar = (typeof GRAMMARS)[number];

export const SCRIPT = "toolbox-code.cjs";
export const PARSER = "web-tree-sitter.wasm";
export const grammarFile = (grammar: Grammar) => `tree-sitter-${grammar}.wasm`;

/** The built files that a sandbox is sent only once it says that it lacks them. */
export const PARTS = [SCRIPT, PARSER, ...GRAMMARS.map(grammarFile)];

/** With `lacks`, nothing was done: send those parts and ask again. */
export interface Answer {
  output?: string;
  lacks?: string[];
  outlines?: { id: string; text: string }[];
}
