import { oneLine } from "../../protocol/shorten.ts";
import { HOLE, programOf, type SimpleCommand, withoutSystemFolder } from "./shell/script.ts";

/** `*` stands for any text. No regular expression is built, so no pattern can make this slow. */
export function matchesPattern(pattern: string, text: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const part of middle) {
    const found = text.indexOf(part, at);
    if (found === -1) return false;
    at = found + part.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

/** A last ` *` also stands for no arguments at all. */
const matchesCommand = (pattern: string, text: string) =>
  matchesPattern(pattern, text) || (pattern.endsWith(" *") && matchesPattern(pattern.slice(0, -2), text));

/** The ways in which a command can be spelled for a pattern. */
export function spellingsOf(command: SimpleCommand) {
  const [program = "", ...args] = command.words.map(({ text }) => text);
  const spell = (...start: string[]) => [...start.filter(Boolean), ...args].join(" ");
  const exact = [program, withoutSystemFolder(program)].map((name) => spell(...command.assignments, name));
  return { exact, loose: [...new Set([spell(programOf(command)), spell(program), ...exact])] };
}
export type Spellings = ReturnType<typeof spellingsOf>;

/** For an allow rule: the command is exactly what the pattern says. */
export const covers = (pattern: string, { exact }: Spellings) =>
  exact.some((text) => matchesCommand(oneLine(pattern), text));

/** For a deny or ask rule: wherever the program lives, and whatever arguments follow. */
export const catches = (pattern: string, { loose }: Spellings) =>
  loose.some((text) => matchesCommand(`${oneLine(pattern)} *`, text) || matchesCommand(oneLine(pattern), text));

/** Whether the command's expansions could turn it into one that the pattern catches. */
export function mayCatch(pattern: string, { loose }: Spellings): boolean {
  const [fixed = ""] = `${oneLine(pattern)} `.split("*");
  return loose.some((text) => {
    const known = text.slice(0, text.indexOf(HOLE));
    return text.includes(HOLE) && (fixed.startsWith(known) || known.startsWith(fixed));
  });
}
