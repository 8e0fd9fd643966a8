import { type FileMode, fileModes, isTreePath } from "../../protocol/changeset.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { MiB } from "../../protocol/limits.ts";

export const patchLimits = { patchBytes: 32 * MiB, files: 1000, fileBytes: 25 * MiB, allBytes: 128 * MiB } as const;

/** One file of a patch. Git leaves out the mode and the ids when they stay as they were. */
interface FilePatch {
  /** Null for a new file. */
  from: string | null;
  /** Null for a deletion. */
  to: string | null;
  mode: FileMode | undefined;
  ids: { before: string; after: string } | undefined;
  /** The hunks, or the binary patch, with one character for each byte. */
  lines: string[];
}

export const unfit = (why: string) => new DrydockError("invalid", `The patch cannot be committed: ${why}.`);

/** Reads what `git diff --binary --full-index --find-renames` writes. */
export function parsePatch(patch: Buffer): FilePatch[] {
  if (patch.length > patchLimits.patchBytes) throw unfit(`it is over ${patchLimits.patchBytes / MiB} MiB`);
  // No line of a hunk, nor of base 85, starts like this. `^` would also match after a carriage return.
  const [preamble, ...sections] = `\n${patch.toString("latin1").replace(/\n$/, "")}`.split("\ndiff --git ");
  if (preamble || sections.length === 0) throw unfit("it is not a patch made by git");
  if (sections.length > patchLimits.files) throw unfit(`it changes over ${patchLimits.files} files`);
  return sections.map(parseFile);
}

function parseFile(section: string): FilePatch {
  const [names = "", ...rest] = section.split("\n");
  const start = rest.findIndex((line) => line.startsWith("@@ ") || line === "GIT binary patch");
  const headers = start < 0 ? rest : rest.slice(0, start);
  const header = (name: string) => headers.find((line) => line.startsWith(`${name} `))?.slice(name.length + 1);

  // Without a rename the two names are equally long, which tells where one ends even if it holds spaces.
  const named = (side: string) => {
    const renamed = header(`rename ${side}`);
    return checked(renamed ? unquote(renamed) : unquote(names.slice(0, (names.length - 1) / 2)).slice(2));
  };
  const octal = header("new file mode") ?? header("new mode");
  const mode = fileModes.find((known) => known === octal);
  if (octal && !mode) throw unfit("it changes a submodule");
  const index = header("index");
  const [, before, after] = /^([\da-f]{40})\.\.([\da-f]{40})\b/.exec(index ?? "") ?? [];
  const ids = before && after ? { before, after } : undefined;
  if (!ids && (index || start >= 0)) throw unfit("it lacks its files' full ids");
  return {
    from: header("new file mode") ? null : named("from"),
    to: header("deleted file mode") ? null : named("to"),
    mode,
    ids,
    lines: start < 0 ? [] : rest.slice(start),
  };
}

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

function unquote(name: string): string {
  if (!name.startsWith('"')) return name;
  return name
    .slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
}

function checked(bytes: string): string {
  const path = Buffer.from(bytes, "latin1").toString();
  if (Buffer.from(path).toString("latin1") !== bytes) throw unfit("GitHub's API takes only names in UTF-8");
  if (!isTreePath(path)) throw unfit("a path leaves the tree or enters a .git folder");
  return path;
}
