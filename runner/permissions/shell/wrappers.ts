import {
  HOLE,
  isHarmlessAssignment,
  isLiteral,
  literal,
  mayHideOption,
  programOf,
  type SimpleCommand,
  type Word,
} from "./script.ts";

/** What a program that runs other commands will run. */
interface Wrapped {
  commands?: SimpleCommand[];
  scripts?: string[];
  folders?: Word[];
  /** The program does nothing of its own that needs permission. */
  transparent?: boolean;
  doubt?: string;
}

type Unwrap = (args: Word[], outer: SimpleCommand) => Wrapped;

const UNCLEAR = "it runs a command that is not spelled out";

/** Splits off the leading options. `flags` and `valued` are the options known to take no value, and one. */
function takeOptions(args: Word[], flags: string, valued: string) {
  const [isFlag, isValued] = [flags, valued].map((names) => new Set(names.split(" ")));
  const options: { name: string; value: Word }[] = [];
  let doubt: string | undefined;
  let at = 0;
  for (let word = args[at]; word?.text.startsWith("-"); word = args[at]) {
    at++;
    if (word.text === "--") break;
    const [, name = "", attached] = /^(--[^=]*|-.?)=?(.+)?$/s.exec(word.text) ?? [];
    const takesValue = isValued?.has(name);
    const value = takesValue && !attached ? (args[at++] ?? literal("")) : { ...word, text: attached ?? "" };
    const cluster = attached && !name.startsWith("--") ? [...attached].map((letter) => `-${letter}`) : [];
    if (value.spreads || !(takesValue || [name, ...cluster].every((flag) => isFlag?.has(flag)))) doubt = UNCLEAR;
    options.push({ name, value });
  }
  const values = (...names: string[]) => options.filter(({ name }) => names.includes(name)).map(({ value }) => value);
  return { options, values, rest: args.slice(at), doubt };
}

/** A program of the form `name [options] [operands] command…`. */
const prefix =
  (flags: string, valued = "", { operands = 0, transparent = true } = {}): Unwrap =>
  (args, outer) => {
    const { rest, doubt } = takeOptions(args, flags, valued);
    return {
      commands: [{ ...outer, words: rest.slice(operands) }],
      transparent,
      doubt: rest.slice(0, operands).every(isLiteral) ? doubt : UNCLEAR,
    };
  };

function withAssignments(words: Word[], outer: SimpleCommand): Wrapped {
  const program = words.findIndex((word) => !/^[^=\0]+=/.test(word.text));
  const set = program === -1 ? words : words.slice(0, program);
  const assignments = [
    ...outer.assignments,
    ...set.map(({ text }) => text).filter((text) => !isHarmlessAssignment(text)),
  ];
  return {
    commands: [{ ...outer, assignments, words: words.slice(set.length) }],
    ...(set.some((word) => word.spreads) && { doubt: UNCLEAR }),
  };
}

const env: Unwrap = (args, outer) => {
  const valued = "-u -C -S --unset --chdir --split-string";
  const { values, rest, doubt } = takeOptions(args, "- -i -0 -v --ignore-environment --null", valued);
  const split = values("-S", "--split-string");
  if (split.length > 0) return { scripts: [joined([literal("env"), ...split, ...rest])], doubt: UNCLEAR };
  return { doubt, transparent: true, folders: values("-C", "--chdir"), ...withAssignments(rest, outer) };
};

const sudo: Unwrap = (args, outer) => {
  const { rest, doubt } = takeOptions(args, "-E -H -n -k -S -b --preserve-env", "-u -g -p --user --group");
  return { doubt, ...withAssignments(rest, outer) };
};

const withHoles = (words: Word[], placeholder: string) =>
  words.map((word) => ({ ...word, text: word.text.replaceAll(placeholder, HOLE) }));

const xargs: Unwrap = (args, { assignments }) => {
  const flags = "-0 -r -t -x --null --no-run-if-empty --verbose";
  const { values, rest, doubt } = takeOptions(args, flags, "-I -n -P -L -d -s -a --max-args --max-procs --delimiter");
  const command = rest.length > 0 ? rest : [literal("echo")];
  const placeholder = values("-I").at(-1);
  const words = placeholder ? withHoles(command, placeholder.text) : [...command, { text: HOLE, spreads: true }];
  return {
    commands: [{ assignments, words }],
    transparent: true,
    doubt: placeholder && !isLiteral(placeholder) ? UNCLEAR : doubt,
  };
};

const find: Unwrap = (args, { assignments }) => {
  const commands: SimpleCommand[] = [];
  const own = [literal("find")];
  let words: Word[] | undefined;
  for (const word of args) {
    if (!words && /^-(exec|ok)(dir)?$/.test(word.text)) {
      words = [];
      commands.push({ assignments, words });
    } else if (!words) own.push(word);
    else if (word.text === ";" || (word.text === "+" && words.at(-1)?.text === HOLE)) words = undefined;
    else words.push(...withHoles([word], "{}"));
  }
  if (commands.length === 0) return {};
  // An expansion could end the command early, and begin another.
  const doubt = args.some(mayHideOption) ? UNCLEAR : undefined;
  const folders = args.some(({ text }) => /^-(exec|ok)dir$/.test(text)) ? [literal(HOLE)] : [];
  return { commands: [{ assignments, words: own }, ...commands], folders, transparent: true, doubt };
};

const joined = (words: Word[]) => words.map(({ text }) => text).join(" ");

/** What is not literal is read all the same: a command seen in it is still there. */
const asScript = (words: Word[]): Wrapped => ({
  scripts: [joined(words).replaceAll(HOLE, "$_")],
  transparent: true,
  ...(!words.every(isLiteral) && { doubt: UNCLEAR }),
});

const shell: Unwrap = (args, { input }) => {
  let at = 0;
  const options: string[] = [];
  for (let word = args[at]; word && /^[-+]/.test(word.text); word = args[at]) {
    options.push(word.text);
    at += /^([-+][a-z]*[oO]|--rcfile|--init-file)$/.test(word.text) ? 2 : 1;
  }
  const has = (letter: string) => options.some((option) => /^-[^-]/.test(option) && option.includes(letter));
  const operand = args[at];
  const transparent = args.slice(0, at).every(({ text }) => /^(-[ceuxvlo]+|pipefail|--)$/.test(text));
  if (operand && has("c")) return { ...asScript([operand]), transparent };
  if (options.some((option) => /^--(version|help)$/.test(option))) return {};
  if (operand && !has("s") && !/^\/(dev|proc)\//.test(operand.text))
    return isLiteral(operand) ? {} : { doubt: UNCLEAR };
  return input === undefined ? { doubt: UNCLEAR } : { ...asScript([literal(input)]), transparent: false };
};

const git: Unwrap = (args, outer) => {
  const flags = "-p -P --paginate --no-pager --no-optional-locks --literal-pathspecs --bare --version --help -v -h";
  const { options, values, rest, doubt } = takeOptions(args, flags, "-c -C --git-dir --work-tree --namespace");
  if (options.length === 0 || rest.length === 0) return {};
  const aliases = values("-c").flatMap(({ text }) => /^alias\.[^=]*=(.*)/is.exec(text)?.slice(1) ?? []);
  const scripts = aliases.map(
    (alias) => `${alias.startsWith("!") ? alias.slice(1) : `git ${alias}`} ${joined(rest.slice(1))}`,
  );
  return {
    commands: [{ ...outer, words: [literal("git"), ...rest] }],
    scripts,
    folders: values("-C"),
    transparent: options.every(({ name }) => /^(-C|-P|--no-pager|--no-optional-locks)$/.test(name)),
    doubt: aliases.length > 0 || !values("-c").every(isLiteral) ? UNCLEAR : doubt,
  };
};

const operands = (args: Word[]) => args.filter(({ text }) => !/^-./.test(text));
const changeFolder: Unwrap = (args) => ({
  folders: [operands(args)[0] ?? literal("~")].map((word) => (word.text === "-" ? literal(HOLE) : word)),
});
const source: Unwrap = ([file]) =>
  file && isLiteral(file) && !/^\/(dev|proc)\//.test(file.text) ? {} : { doubt: UNCLEAR };
const renames: Unwrap = (args) => (args.length > 0 ? { doubt: "it gives a command another name" } : {});
const keyword: Unwrap = (words, outer) => ({ ...withAssignments(words, outer), doubt: UNCLEAR });

const wrappers = new Map<string, Unwrap>([
  ...["sh", "bash", "dash", "ash", "zsh", "ksh"].map((name) => [name, shell] as const),
  // The grammar takes these for programs after `time`, and has no rule for `coproc`.
  ...["{", "!", "if", "then", "else", "while", "until", "do", "coproc"].map((name) => [name, keyword] as const),
  ...Object.entries<Unwrap>({
    env,
    sudo,
    doas: sudo,
    xargs,
    find,
    git,
    source,
    ".": source,
    cd: changeFolder,
    pushd: changeFolder,
    alias: renames,
    hash: (args, outer) => renames(operands(args), outer),
    eval: (args) => asScript(args[0]?.text === "--" ? args.slice(1) : args),
    trap: (args) => ({ ...asScript(operands(args).slice(0, 1)), transparent: false }),
    watch: (args) => ({ ...asScript(takeOptions(args, "", "-n --interval").rest), transparent: false }),
    command: (args, outer) => (/^-[vV]$/.test(args[0]?.text ?? "") ? { transparent: true } : prefix("-p")(args, outer)),
    time: (args, outer) => {
      const { rest, doubt } = takeOptions(args, "-p -v", "-f");
      return { doubt, transparent: true, ...withAssignments(rest, outer) };
    },
    builtin: prefix(""),
    busybox: prefix("", "", { transparent: false }),
    exec: prefix("-c -l", "-a"),
    nice: prefix("-0 -1 -2 -3 -4 -5 -6 -7 -8 -9", "-n --adjustment"),
    ionice: prefix("-t", "-c -n"),
    nohup: prefix(""),
    setsid: prefix("-f -w -c --fork --wait"),
    stdbuf: prefix("", "-i -o -e --input --output --error"),
    timeout: prefix("-v --foreground --preserve-status", "-k -s --kill-after --signal", { operands: 1 }),
    flock: prefix("-n -s -x", "-w", { operands: 1, transparent: false }),
  }),
]);

export const unwrap = (command: SimpleCommand): Wrapped =>
  wrappers.get(programOf(command))?.(command.words.slice(1), command) ?? {};
