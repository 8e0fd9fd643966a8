import type { FileChange } from "../../../toolbox/files/patch.ts";
import type { Hunk } from "../../../toolbox/files/text/hunks.ts";
import { readName, splitNames } from "./git-names.ts";
import type { PatchReader } from "./reader.ts";

const NO_FILE = "/dev/null";

const gitHeader =
  /^(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) (.*)/s;

/** The line at which a hunk's header says it starts. An empty range names the line before it. */
export function statedLine(header: string): number | undefined {
  const range = /^@@ ?-(\d{1,9})(?:,(\d+))?/.exec(header);
  return range ? Number(range[1]) + (range[2] === "0" ? 1 : 0) : undefined;
}

const atNames = (reader: PatchReader) => reader.peek().startsWith("--- ") && reader.peek(1).startsWith("+++ ");

/** Models miscount, so a hunk ends where the next thing starts and not where its header says. */
const atNextFile = (reader: PatchReader) =>
  atNames(reader) && (reader.peek(2).startsWith("@@") || reader.peek(1).startsWith(`+++ ${NO_FILE}`));

/** `git format-patch` ends with "-- " and its version. */
const atSignature = (reader: PatchReader) => reader.peek() === "-- " && /^\d+\.\d+/.test(reader.peek(1));

export function parseUnified(reader: PatchReader): FileChange[] {
  const changes: FileChange[] = [];
  while (!reader.done) {
    refuseBinary(reader);
    if (reader.peek().startsWith("diff --git ") || atNames(reader)) changes.push(readChange(reader));
    else if (reader.peek().startsWith("@@") && changes.length === 0) {
      throw reader.problem('Name the file first, with "--- a/PATH" and "+++ b/PATH".');
    } else if (changes.length > 0 && /^(?:[+-]|@@)/.test(reader.peek()) && !atSignature(reader)) {
      throw reader.problem('An earlier line broke off the hunk: each of its lines starts with " ", "-" or "+".');
    } else reader.next();
  }
  return changes;
}

function refuseBinary(reader: PatchReader): void {
  if (/^(?:Binary files |GIT binary patch)/.test(reader.peek())) throw reader.problem("Change binary files with bash.");
}

function readGitHeaders(reader: PatchReader): Map<string, string> {
  const headers = new Map<string, string>();
  for (let header = gitHeader.exec(reader.peek()); header; header = gitHeader.exec(reader.peek())) {
    const [, key = "", value = ""] = header;
    if (/mode$|^index/.test(key) && /(?:^| )1[26]0000$/.test(value)) {
      throw reader.problem("Change symbolic links and submodules with bash.");
    }
    headers.set(key, readName(value));
    reader.next();
  }
  return headers;
}

/** After a rename or a change of mode with no hunks, `---` and `+++` may be the start of another file. */
function repeats(reader: PatchReader, gitNames: string): boolean {
  const [before, after] = [0, 1].map((ahead) => reader.peek(ahead).slice(4).trimEnd());
  return gitNames.startsWith(`${before} `) || gitNames.endsWith(` ${after}`);
}

function readChange(reader: PatchReader): FileChange {
  const gitNames = reader.take("diff --git ") ?? "";
  let [before, after] = splitNames(gitNames);
  const headers = readGitHeaders(reader);
  if (atNames(reader) && (headers.size === 0 || repeats(reader, gitNames)))
    [before, after] = [readName(reader.next().slice(4)), readName(reader.next().slice(4))];
  const prefixed = (before === NO_FILE || before.startsWith("a/")) && (after === NO_FILE || after.startsWith("b/"));
  const [oldPath = "", newPath = ""] = [before, after].map((name) =>
    prefixed && name !== NO_FILE ? name.slice(2) : name,
  );
  refuseBinary(reader);

  const mode = headers.get("new mode") ?? headers.get("new file mode");
  const content = { hunks: readHunks(reader), executable: mode === undefined ? undefined : mode.endsWith("755") };
  for (const [word, action] of [
    ["rename", "move"],
    ["copy", "copy"],
  ] as const) {
    const [path, to] = [headers.get(`${word} from`), headers.get(`${word} to`)];
    if (path && to) return { action, path, to, ...content };
  }
  if (!oldPath || !newPath || (oldPath === NO_FILE && newPath === NO_FILE)) {
    throw reader.problem('The file before this has no name. Give "--- a/PATH" and "+++ b/PATH".');
  }
  if (oldPath === NO_FILE || headers.has("new file mode")) return { action: "add", path: newPath, ...content };
  if (newPath === NO_FILE || headers.has("deleted file mode")) return { action: "delete", path: oldPath, ...content };
  // Without git's prefixes, two names are a backup and its file, as in `diff -u x.orig x`.
  if (prefixed && oldPath !== newPath) return { action: "move", path: oldPath, to: newPath, ...content };
  if (content.hunks.length === 0 && mode === undefined)
    throw reader.problem(`${newPath} has no hunk. Start one with "@@".`);
  return { action: "update", path: newPath, ...content };
}

function readHunks(reader: PatchReader): Hunk[] {
  const hunks: Hunk[] = [];
  while (reader.peek().startsWith("@@")) {
    const hunk: Hunk = { steps: [], anchors: [], line: statedLine(reader.next()) };
    reader.readSteps(hunk, () => atNextFile(reader) || atSignature(reader));
    if (hunk.steps.length > 0) hunks.push(hunk);
  }
  return hunks;
}
