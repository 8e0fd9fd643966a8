import type { Argument, Command, Option } from "commander";
import { print } from "../output/print.ts";

/** Each asks the command itself, so an installed script never goes stale. With no answer, the shell offers files. */
const scripts = {
  bash: `_agent() {
  local word words=() line
  COMPREPLY=()
  # Bash splits at = and :, so the line is split here.
  read -ra words <<< "\${COMP_LINE:0:COMP_POINT}"
  [[ \${COMP_LINE:COMP_POINT-1:1} == " " ]] && words+=("")
  while IFS=$'\\t' read -r word line; do COMPREPLY+=("\${word#*=}"); done < <(
    command agent __complete -- "\${words[@]:1}" 2>/dev/null
  )
}
complete -o default -F _agent agent`,
  zsh: `#compdef agent
_agent() {
  local -a found=(\${(f)"$(command agent __complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=(\${found//$'\\t'/:})
  if (( $#found )); then _describe agent found; else _files; fi
}
if [[ $funcstack[1] == _agent ]]; then _agent; else compdef _agent agent; fi`,
  fish: `function __agent_complete
  set -l current (commandline -ct)
  set -l before (commandline -opc)
  set -e before[1]
  set -l found (command agent __complete -- $before "$current" 2>/dev/null)
  if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$current"; end
end
complete -c agent -f -a '(__agent_complete)'`,
};

export default async function completion(shell: keyof typeof scripts): Promise<void> {
  print(scripts[shell]);
}

type Candidate = [word: string, description: string];

const choicesOf = (taker: Option | Argument | undefined, prefix = "") =>
  (taker?.argChoices ?? []).map((choice): Candidate => [prefix + choice, ""]);

/** `agent` alone is `agent open`, and takes its options. */
function optionsOf(program: Command, command: Command): Option[] {
  const open = program.commands.filter((each) => command === program && each.name() === "open");
  const help = program.createHelp();
  const own = [command, ...open].flatMap((each) => help.visibleOptions(each));
  return [...own, ...program.options.filter(({ long }) => long !== "--version")];
}

async function candidates(program: Command, before: string[], current: string): Promise<Candidate[]> {
  const optionNamed = (flag: string) =>
    optionsOf(program, command).find(({ long, short }) => flag === long || flag === short);
  let command = program;
  let position = 0;
  let awaited: Option | undefined;
  for (const word of before) {
    if (word === "--") return [];
    const inner = command.commands.find((each) => [each.name(), ...each.aliases()].includes(word));
    if (word.startsWith("-")) awaited = optionNamed(word);
    else if (awaited?.required || awaited?.optional) awaited = undefined;
    else if (inner && position === 0) command = inner;
    else if (word !== "help") position++;
  }

  const [, flag] = /^(--[\w-]+)=/.exec(current) ?? [];
  if (flag) return choicesOf(optionNamed(flag), `${flag}=`);
  if (awaited?.required) return choicesOf(awaited);
  if (current.startsWith("-"))
    return optionsOf(program, command).map(({ long = "", description }) => [long, description]);

  const argument = command.registeredArguments[position];
  if (command.parent?.name() === "config" && argument?.name() === "key") {
    const { configSchema, settingsIn } = await import("../config/keys.ts");
    const named = [...settingsIn(configSchema())].filter(([key]) => !key.includes("*"));
    return named.map(([key, { description = "" }]) => [key, description]);
  }
  const commands = position === 0 ? program.createHelp().visibleCommands(command) : [];
  return [...commands.map((each): Candidate => [each.name(), each.description()]), ...choicesOf(argument)];
}

/** Prints what the last of `words` could become, with a tab before each description. */
export async function complete(program: Command, words: string[]): Promise<void> {
  const current = words.at(-1) ?? "";
  for (const [word, description] of new Map(await candidates(program, words.slice(0, -1), current))) {
    if (word.startsWith(current)) print(description ? `${word}\t${description}` : word);
  }
}
