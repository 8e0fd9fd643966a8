import {
  isHarmlessAssignment,
  isLiteral,
  mayHideOption,
  type SimpleCommand,
  type Word,
  withoutSystemFolder,
} from "./shell/script.ts";

type Check = (args: Word[]) => boolean;

/** Programs with no option that writes a file or runs another program. */
const harmless = new Set(
  `: basename cat cd cksum cmp column comm cut df diff dirname du echo egrep exit expand expr false fgrep fold free grep
  head id jq ls md5sum nl nproc od paste printenv ps pwd readlink realpath rev seq sha1sum sha256sum sha512sum sleep stat
  strings tac tail tr true type uname wc which whoami break continue`.split(/\s+/),
);

const operands = (args: Word[]) => args.filter(({ text }) => !/^-./.test(text));
const eachMatches = (args: Word[], pattern: RegExp) => args.every((word) => isLiteral(word) && pattern.test(word.text));

/** Refuses these short options, also in a cluster, and these long ones, also abbreviated. */
const without =
  (letters: string, ...long: string[]): Check =>
  (args) =>
    args.every((word) => {
      if (mayHideOption(word)) return false;
      const name = /^--([^=]+)/.exec(word.text)?.[1];
      if (name) return !long.some((option) => option.startsWith(name));
      return !word.text.startsWith("-") || ![...letters].some((letter) => word.text.includes(letter));
    });

const address = String.raw`(\d+|\$|/[^/\\[\n]*/)`;
const substitution = String.raw`s/([^/\\[\n]|\\[^\n]|\[[^/\\[\]\n]+\])*/([^/\\\n]|\\[^\n])*/[gpiI\d]*`;
const sedCommand = String.raw` *(${address}(,(${address}|\+\d+))?)?([pdq=]|${substitution})`;
const printingSedScript = new RegExp(`^${sedCommand}(;${sedCommand})*;?$`);

/** A sed script can write and execute too, so only the forms that print are accepted. */
const sed: Check = (args) => {
  const [script, ...files] = args.filter(({ text }) => !/^(-[nErsz]+|--quiet)$/.test(text));
  return (
    script !== undefined &&
    script.text.length < 1000 &&
    eachMatches([script], printingSedScript) &&
    files.every((word) => !mayHideOption(word) && !word.text.startsWith("-"))
  );
};

const gitReaders = new Set(
  `blame cat-file check-ignore count-objects describe diff diff-tree for-each-ref grep log ls-files ls-tree merge-base
  name-rev rev-list rev-parse shortlog show show-ref status --version version`.split(/\s+/),
);
const gitListings = new Map<string, Check>([
  ["branch", (args) => eachMatches(args, /^(-[arv]+|--(list|all|remotes|show-current|merged|no-merged))$/)],
  ["tag", (args) => eachMatches(args, /^(-l|--list)$/)],
  ["remote", (args) => eachMatches(args, /^(-v|--verbose)$/) || args[0]?.text === "get-url"],
  ["stash", (args) => /^(list|show)$/.test(args[0]?.text ?? "")],
  ["worktree", (args) => args[0]?.text === "list"],
  ["config", (args) => /^(-l|--list|--get(-all|-regexp)?)$/.test(args[0]?.text ?? "")],
]);
const gitOptions = without("O", "output", "ext-diff", "textconv", "filters", "open-files-in-pager", "help");

const git: Check = ([subcommand, ...args]) =>
  subcommand !== undefined &&
  gitOptions(args) &&
  (gitReaders.has(subcommand.text) || (gitListings.get(subcommand.text)?.(args) ?? false));

/** `-v` evaluates an array's subscript, and in `[[` so does comparing numbers. */
const test: Check = (args) =>
  args.every((word, index) => word.text !== "-v" && !(index === 0 && mayHideOption(word) && word.spreads));
const version: Check = (args) => args.length === 1 && eachMatches(args, /^--version$/);

const checks = new Map<string, Check>([
  ...["node", "npm", "python", "python3", "pip", "rustc", "java", "gcc", "make"].map(
    (name) => [name, version] as const,
  ),
  ...Object.entries<Check>({
    git,
    sed,
    test,
    "[": test,
    "[[": (args) => !args.some(({ text }) => /^-(v|eq|ne|lt|le|gt|ge)$/.test(text)),
    rg: without("z", "pre", "hostname-bin", "search-zip"),
    sort: without("oT", "output", "compress-program", "temporary-directory"),
    tree: without("oR"),
    file: without("Cz", "compile", "uncompress"),
    date: (args) => eachMatches(args, /^(\+|-u$|-R$|-I)/),
    uniq: (args) => args.every(isLiteral) && operands(args).length <= 1 && !args.some(({ text }) => text === "--"),
    find: (args) => args.every((word) => !mayHideOption(word) && !/^-(delete|exec|ok|fprint|fls)/.test(word.text)),
    printf: ([format]) => format !== undefined && isLiteral(format) && !/^-|%[^a-z%]*[a-z]?n/.test(format.text),
    set: (args) => eachMatches(args, /^([-+][euxo]+|pipefail)$/),
    export: (args) => args.every(({ text }) => isHarmlessAssignment(text)),
    read: (args) => args.every(({ text }) => text === "-r" || (/^\w+$/.test(text) && isHarmlessAssignment(text))),
  }),
]);

/** Whether the command, by itself, provably changes nothing. Its redirects are judged apart. */
export function isReadOnly({ assignments, words: [first, ...args], transparent }: SimpleCommand): boolean {
  const program = withoutSystemFolder(first?.text ?? "");
  if (transparent) return !program.includes("/");
  if (assignments.length > 0) return false;
  return !first || harmless.has(program) || (checks.get(program)?.(args) ?? false);
}
