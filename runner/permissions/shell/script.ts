/** Stands in a word for whatever an expansion will produce. No real argument can hold it. */
export const HOLE = "\0";

export interface Word {
  /** With quotes and escapes removed. */
  text: string;
  /** The shell may turn it into several words: it has a glob, or an unquoted expansion. */
  spreads: boolean;
}

export interface SimpleCommand {
  /** Those that could change what a program does, as `NAME=value`. */
  assignments: string[];
  words: Word[];
  /** The text of a here-document or here-string. */
  input?: string;
  /** It only starts other commands, which are listed too. */
  transparent?: boolean;
}

/** Everything that a piece of shell text may do, whichever branches it takes. */
export interface Script {
  commands: SimpleCommand[];
  redirects: { path: Word; writes: boolean }[];
  /** The folders it may move to, in order. */
  folders: Word[];
  /** Why the lists above may be incomplete. */
  doubt?: string;
}

/** The command passes a limit on size or nesting, which the message names. */
export class TooComplex extends Error {}

export const literal = (text: string): Word => ({ text, spreads: false });
export const isLiteral = (word: Word) => !word.spreads && !word.text.includes(HOLE);

/** Whether the shell could make an option of this word that its text does not show. */
export const mayHideOption = (word: Word) =>
  !isLiteral(word) && (/^[-\0*?[]/.test(word.text) || (word.spreads && word.text.includes(HOLE)));

export const programOf = ({ words: [first] }: SimpleCommand) =>
  first?.text.slice(first.text.lastIndexOf("/") + 1) ?? "";

/** Any other path could be a script of the workspace that only shares a program's name. */
export const withoutSystemFolder = (program: string) => program.replace(/^(\/usr(\/local)?)?\/bin\/(?=[^/]+$)/, "");

const harmlessVariable =
  /^(CI|DEBUG|FORCE_COLOR|LANG|LC_[A-Z]+|NODE_ENV|NO_COLOR|RUST_(BACKTRACE|LOG)|TZ|(?!npm_|\w*_proxy\b)[a-z][a-z\d_]*)(\+?=|$)/;

/** Programs take their settings from upper-case names, with few exceptions; the rest belong to the script. */
export const isHarmlessAssignment = (assignment: string) => harmlessVariable.test(assignment);
