import { programOf, type SimpleCommand } from "./shell/script.ts";

interface Danger {
  what: string;
  program: RegExp;
  applies(args: string[]): boolean;
}

/** git accepts any unambiguous abbreviation of a long option. */
const hasOption = (args: string[], letter: string, ...long: string[]) =>
  args.some((arg) => {
    const name = /^--([^=]+)/.exec(arg)?.[1];
    if (name) return long.some((option) => option.startsWith(name));
    return letter !== "" && (/^-([^o]*)/.exec(arg)?.[1]?.includes(letter) ?? false);
  });

const push = (applies: Danger["applies"]) => (args: string[]) => args[0] === "push" && applies(args.slice(1));

/** Whether the subcommand is one of these, after any options, each of which may have a value. */
const runs = (subcommand: RegExp) => (args: string[]) => {
  for (const [index, arg] of args.entries()) {
    if (subcommand.test(`${arg} ${args[index + 1] ?? ""} `)) return true;
    if (!/^[-+]/.test(arg) && !/^-[^=]*$/.test(args[index - 1] ?? "")) return false;
  }
  return false;
};

const publishing = (program: RegExp, subcommand: RegExp): Danger => ({
  what: "publishing or withdrawing a package",
  program,
  applies: (args) => runs(subcommand)(args) && !(args.includes("--dry-run") && !args.some(undoesDryRun)),
});
const undoesDryRun = (arg: string) => /^(--no-dry-run|--dry-run=.*|false|--)$/.test(arg);

/** What cannot be undone by throwing the sandbox away. */
const dangers: Danger[] = [
  {
    what: "a force push",
    program: /^git$/,
    applies: (args) =>
      push((rest) => hasOption(rest, "f", "force-with-lease", "mirror") || rest.some((arg) => arg.startsWith("+")))(
        args,
      ) ||
      (args.includes("push") && args.some((arg) => /^remote\..*\.(push=\+|mirror)/i.test(arg))),
  },
  {
    what: "deleting a remote branch or tag",
    program: /^git$/,
    applies: push((rest) => hasOption(rest, "d", "delete", "prune") || rest.some((arg) => /^:./.test(arg))),
  },
  publishing(/^(npm|pnpm|yarn|bun|lerna)$/, /^(pub(l(i(sh?)?)?)?|unpublish|deprecate|npm publish) /),
  publishing(/^(npx|bunx)$/, /^(npm|pnpm|yarn|lerna|changeset) publish /),
  publishing(/^(cargo|poetry|uv|flit|hatch|pdm|gem|twine)$/, /^(publish|yank|upload|push) /),
  publishing(/^python[\d.]*$/, /^twine upload /),
  publishing(/^(docker|podman|helm)$/, /^(image )?push /),
  {
    what: "publishing or withdrawing a package",
    program: /^(mvnw?|gradlew?)$/,
    applies: (args) => args.some((arg) => /(^|:)(deploy|publish)$/.test(arg)),
  },
  { what: "deleting a repository or a release", program: /^gh$/, applies: runs(/^(repo|release) delete /) },
  { what: "destroying infrastructure", program: /^(terraform|tofu|pulumi)$/, applies: runs(/^destroy /) },
];

/** The entries of the built-in list that a command falls under. */
export function dangersOf(command: SimpleCommand): string[] {
  const program = programOf(command);
  const argsOf = () => command.words.slice(1).map(({ text }) => text);
  return dangers.filter((danger) => danger.program.test(program) && danger.applies(argsOf())).map(({ what }) => what);
}
