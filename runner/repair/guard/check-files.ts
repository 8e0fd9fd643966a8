import { joinPath } from "../../../protocol/resolve-path.ts";
import { packageScripts } from "./manifests.ts";

const MOST_SCRIPTS = 200;
const LONGEST_PATH = 4096;

const SHELL = /^(?:sh|bash|dash|zsh|source|\.)$/;
const INTERPRETER = /^(?:node|python[\d.]*|pypy3?|perl|ruby|php|tsx|ts-node|lua|bats|prove|mocha|jest|vitest|pytest)$/;
const PACKAGE_MANAGER = /^(?:npm|pnpm|yarn|bun)$/;
const WRAPPER = /^(?:\w+=.*|-.*|\d+[sm]?|env|exec|time|timeout|npx|uv|poetry|run|if|then|else|do|while|!|\{)$/;
const INSTALLING = ["install", "prepare"];
const SCRIPTS_OF = new Map(Object.entries({ t: ["test"], i: INSTALLING, ci: INSTALLING, install: INSTALLING }));
const PRELOADS = /^(?:-r|--require|--import|--loader|--config)$/;

/**
 * The files that a command runs or compares with, from the root of the repository: its scripts, those that they name
 * in turn, and any that could stand in for a Python module that it starts. Files that it only compiles are not among them.
 */
export async function filesOfCheck(
  command: string,
  start: string,
  read: (path: string) => Promise<string | undefined>,
): Promise<Set<string>> {
  const files = new Set<string>();
  const queue = [{ text: command, folder: start }];
  const followed = new Set<string>();
  const follow = (key: string, text: string | undefined, folder: string) => {
    if (text === undefined || followed.has(key) || followed.size >= MOST_SCRIPTS) return;
    followed.add(key);
    queue.push({ text, folder });
  };

  for (const next of queue) {
    let { folder } = next;
    const add = (word: string) => {
      const path = joinPath(folder, word);
      files.add(path);
      return path;
    };
    const addScript = async (word: string, isShell: boolean) => {
      const path = add(word);
      const text = followed.size < MOST_SCRIPTS && !/[\0$]|^\.\./.test(path) ? await read(path) : undefined;
      if (isShell || /^#!.*sh\b/.test(text ?? "")) follow(path, text, folder);
    };

    for (const part of next.text.split(/[\n;&|()`]+/)) {
      const words = part.split(/[\s"']+/).filter(Boolean);
      const at = words.findIndex((word) => !WRAPPER.test(word));
      if (at < 0) continue;
      const [first = "", ...rest] = words.slice(at);
      const program = first.replace(/^@/, "").replace(/^\S*\/bin\/(?=node$|python|(?:ba)?sh$)/, "");
      const plain = rest.filter((word) => !/^[-<>]|^\d>/.test(word));
      for (const [, input = ""] of part.matchAll(/(?<!<)< *([\w./-]+)/g)) add(input);
      if (words.some((word) => /^(?:--)?doctest\b/.test(word))) files.add("doctest.py");

      if (program === "cd" && plain[0]) folder = joinPath(folder, plain[0]).slice(0, LONGEST_PATH);
      else if (program === "diff" || program === "cmp") plain.forEach(add);
      else if (program === "make") follow(`${folder}:make`, await read(joinPath(folder, "Makefile")), folder);
      else if (PACKAGE_MANAGER.test(program)) {
        const scripts = packageScripts(await read(joinPath(folder, "package.json")));
        for (const name of plain.flatMap((word) => SCRIPTS_OF.get(word) ?? word))
          for (const each of [`pre${name}`, name, `post${name}`])
            follow(`${folder}:${each}`, scripts.get(each), folder);
      } else if (SHELL.test(program) && rest.some((word) => /^-\w*c$/.test(word)))
        follow(part, plain.join(" "), folder);
      else if (SHELL.test(program) && plain[0]) await addScript(plain[0], true);
      else if (INTERPRETER.test(program)) scriptsOf(program, rest).forEach(add);
      else if (program.includes("/")) await addScript(program, false);
    }
  }
  return files;
}

/** What an interpreter with these arguments runs. */
function scriptsOf(program: string, words: string[]): string[] {
  const module = words.includes("-m") ? words[words.indexOf("-m") + 1]?.replaceAll(".", "/") : undefined;
  if (module) return [`${module}.py`, `${module}/__init__.py`, `${module}/__main__.py`];
  // These take code, or only parse their file.
  if (words.some((word) => /^(?:-[cepl]|--check|--eval)$/.test(word))) return [];
  const isLoaded = (at: number) => PRELOADS.test(words[at - 1] ?? "");
  const main = words.findIndex((word, at) => !word.startsWith("-") && !isLoaded(at) && word !== "run");
  const runsAll = words.includes("--test") || /^(?:bats|prove|mocha)$/.test(program);
  return words.filter((_word, at) => at === main || isLoaded(at) || runsAll).flatMap((word) => [word, `${word}.js`]);
}
