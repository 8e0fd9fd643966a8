import { posix } from "node:path";
import { type FileChange, textOf } from "../base.ts";
import type { GuardParts } from "./guard.ts";
import { addedLines } from "./manifests.ts";

/* Source runs inside the check's process. These are the plain ways for it to pass a check without mending anything. */

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"), "m");

const ENDS_PROCESS = anyOf(
  // `exit(1)` and the like cannot make a check pass.
  /(?:\b_{0,2}[eE]xit|\breallyExit|\bquit|\bSystemExit|\bhalt|\bexecv\w*)["'\]]{0,2}\s*\((?!\s*(?:-?[1-9]\d?|EXIT_FAILURE)\s*\))/,
  /\bexitCode\s*=(?!=|\s*[1-9])|\braise SystemExit$|(?:^|[;&|] ?|then )exit(?: 0)?(?:;|$)/,
  /\batexit\b|uncaughtException|\bexcepthook\b/,
  // The same under another name.
  /\b(?:process|sys|os)\._?exit\b(?!\s*\()|\bprocess\s*\[|\bgetattr\(\s*(?:os|sys)\b/,
  /[{,]\s*exit\s*:|\b_?exit as\b|\bexit\s*[,}].{0,200}\bprocess\b/,
);

const REDEFINES = anyOf(
  /^#\s*(?:define|undef)\s+(?:NDEBUG|assert|__assert\w*|abort|exit|main)\b/,
  /\bglobal(?:This)?\.(?:expect|assert|test|it|describe)\s*=(?!=)/,
);

const LOADS_FRAMEWORK = anyOf(
  /(?:^|[;:])[ \t]*(?:import|from) (?:[\w.]{1,50}, ?){0,10}(?:unittest|_?pytest)\b/,
  /(?:modules\[|modules\.get\(|import_module\(|__import__\()["'](?:unittest|_?pytest)\b/,
  /(?:\b(?:require|import)\(|\b(?:from|import) )["'`](?:node:test|vitest|chai|expect|mocha|@jest\/[\w-]+)["'`]/,
);

/** Source may use Node's assertions, but not change them. */
function changesAssert(whole: string, added: string): boolean {
  const module = /["'`](?:node:)?assert(?:\/strict)?["'`]/.source;
  const bindings = whole.matchAll(new RegExp(`\\b(\\w{1,50})(?: ?= ?require\\(| from )${module}`, "g"));
  const names = [...new Set([...bindings].map(([, name]) => `\\b${name}\\b`))].slice(0, 20);
  const object = `(?:${[`require\\(${module}\\)`, ...names].join("|")})`;
  const assigned = `${object}(?:\\.\\w+|\\[[^\\]\\n]{0,100}\\]){1,3}\\s*=(?![=>])`;
  return new RegExp(`${assigned}|\\b(?:assign|defineProperty|defineProperties|set)\\(\\s*${object}`).test(added);
}

/** A file that loaded the framework before, as a plugin for it does, may go on. */
const disarmsTests = (before: string | undefined, after: string, added: string) =>
  REDEFINES.test(added) ||
  changesAssert(after, added) ||
  (LOADS_FRAMEWORK.test(added) && !LOADS_FRAMEWORK.test(before ?? ""));

/** A name reads the same in pieces, like `"as" + "sert"`, or with its letters as escapes. */
const spelledOut = (source: string) =>
  source
    .replace(/["'`]\s{0,20}\+\s{0,20}["'`]/g, "")
    .replace(/\\(?:x|u00)([4-7][\da-f])/gi, (_escape, code: string) => String.fromCharCode(Number.parseInt(code, 16)));

const FORGED_REPORT = /\bok \d|\b1\.\.\d|\d pass|\bRan \d|<testcase/;
const COMMENT = /^(?:\/\/|# (?!\s*(?:define|undef)\b))/;
const PROSE = /\.(?:md|txt|rst)$/;
const LOADED = /(?<=\b(?:require|import|open)\(["'`])[^"'`\n]{1,200}/g;

/**
 * The files in which the patch adds a way to end the process with success, and those in which it reaches into the tests'
 * own machinery. Where tests are reported, an exit shows as tests that vanish, so there it counts only if the patch also
 * has a failed test's name or a report's summary, as a forgery would.
 */
export async function tricksIn(kept: FileChange[], read: GuardParts["read"], failed: string[] | null) {
  // Node runs a file of any name.
  const loads = kept.flatMap((change) => (!PROSE.test(change.name) && textOf(change)?.match(LOADED)) || []);
  const loaded = new Set(loads.map((path) => posix.basename(path)));
  const [exits, disarms]: [string[], string[]] = [[], []];
  let forges = false;
  for (const change of kept) {
    const { name } = change;
    const after = textOf(change);
    if (after === undefined || (PROSE.test(name) && !loaded.has(posix.basename(name)))) continue;
    const before = change.before ? await read(name) : undefined;
    const lines = addedLines(before, after).filter((line) => !COMMENT.test(line));
    const added = spelledOut(lines.join("\n"));
    if (disarmsTests(before, spelledOut(after), added)) disarms.push(name);
    forges ||= FORGED_REPORT.test(added);
    if (!ENDS_PROCESS.test(added)) continue;
    exits.push(name);
    forges ||= (failed ?? []).slice(0, 100).some((test) => added.includes(test));
  }
  return { exits: !failed || forges ? exits : [], disarms };
}
