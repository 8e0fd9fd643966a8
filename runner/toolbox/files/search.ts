import { basename, dirname, join } from "node:path";
import picomatch from "picomatch";
import { DrydockError } from "../../../protocol/errors.ts";
import type { OperationContext } from "../operation.ts";
import { Confinement, type Scope } from "./confinement.ts";
import { requireExisting } from "./inspect.ts";
import { fileLimits, Page } from "./limits.ts";
import { ripgrep } from "./ripgrep.ts";

type Where = Scope & { path?: string; glob?: string };

interface Grep extends Where {
  pattern: string;
  literal?: boolean;
  ignoreCase?: boolean;
  multiline?: boolean;
  context?: number;
  filesOnly?: boolean;
}

/** rg's `--glob` would bring ignored files back, so globs are matched here. Any spelling of a path may match. */
function globFilter(written: string): (spellings: string[]) => boolean {
  const negated = written.startsWith("!");
  const glob = written.slice(negated ? 1 : 0).replace(/\/$/, "/**");
  if (glob === "" || glob.split("/").includes("..")) {
    throw new DrydockError("invalid", "A glob names files below the folder searched. Put the folder in path.");
  }
  if ((glob.match(/\*+/g)?.length ?? 0) > fileLimits.globWildcards) {
    throw new DrydockError("too_large", `A glob may have ${fileLimits.globWildcards} wildcards. Use a simpler one.`);
  }
  // Folders such as `(auth)` are more common than extended globs.
  const plain = glob.replace(/(?<!\\)[()]/g, "\\$&");
  const matches = picomatch(plain, { dot: true, basename: !glob.includes("/"), nonegate: true, posix: true });
  return (spellings) => spellings.some((path) => matches(path)) !== negated;
}

/** A file type narrows what rg opens, and unlike `--glob` it yields to ignore files. */
function typeFlags(glob = ""): string[] {
  const extension = /^[^!].*\.(\w+)$/.exec(glob)?.[1];
  return extension ? [`--type-add=wanted:*.${extension}`, "--type=wanted"] : [];
}

/** rg reports a binary file in a line of prose, which would run into the next path. */
const binaryNotices = /^(?:.*: (?:WARNING: stopped searching binary file|binary file matches).*\n)+/;

/** Each record is a path and a NUL, and `withLines` the rest of a line. */
async function search(input: Where, args: string[], withLines: boolean, context: OperationContext) {
  const { path = ".", glob } = input;
  const confinement = new Confinement(input, context);
  const real = confinement.toRead(path);
  const isFolder = requireExisting(path, real, confinement).isDirectory();
  const [folder, target] = isFolder ? [real, "./"] : [dirname(real), `./${basename(real)}`];
  const wanted = glob ? globFilter(glob) : () => true;
  const shownFolder = confinement.shown(folder);
  const page = new Page(fileLimits.searchLines);

  const consume = (text: string) => {
    for (let start = 0; ; ) {
      const pathEnd = text.indexOf("\0", start);
      const end = withLines && pathEnd >= 0 ? text.indexOf("\n", pathEnd) : pathEnd;
      if (end < 0) return start;
      const inner = text.slice(start, pathEnd).replace(binaryNotices, "").slice("./".length);
      const [absolute, shown] = [join(folder, inner), join(shownFolder, inner)];
      start = end + 1;
      if (!wanted([inner, shown, absolute]) || confinement.denies(absolute)) continue;
      const line = text.slice(pathEnd + 1, end).replace(/\r$/, "");
      if (!page.add(shown + (/^\d+([:-])/.exec(line)?.[1] ?? "") + line)) return "full";
    }
  };
  const { end, unused } = await ripgrep([...args, ...typeFlags(glob), "--", target], folder, context, consume);

  const narrow = "Narrow the pattern or the path to see the rest.";
  if (end === "full") return { output: page.text(`Stopped after ${page.lines.length} lines. ${narrow}`) };
  if (end === "timed out") return { output: page.text(`Stopped after ${fileLimits.searchSeconds} s. ${narrow}`) };
  if (page.lines.length > 0) return { output: page.text() };
  if (!isFolder) return { output: binaryNotices.test(unused) ? `${path} is binary, and it matches.` : "No matches." };
  return { output: "No matches. Ignored files are skipped, unless path names them or their folder." };
}

export const globFiles = (input: Where & { glob: string }, context: OperationContext) =>
  search(input, ["--files"], false, context);

export async function grepFiles(input: Grep, context: OperationContext) {
  if (input.pattern.includes("\0")) throw new DrydockError("invalid", "A pattern cannot hold a NUL. Remove it.");
  const lineFlags = [
    "--line-number",
    "--with-filename",
    "--no-heading",
    "--no-context-separator",
    `--context=${input.context ?? 0}`,
    `--max-columns=${fileLimits.searchLineBytes}`,
    "--max-columns-preview",
  ];
  const args = [
    "--crlf",
    ...(input.filesOnly ? ["--files-with-matches"] : lineFlags),
    ...(input.literal ? ["--fixed-strings"] : []),
    ...(input.ignoreCase ? ["--ignore-case"] : []),
    ...(input.multiline ? ["--multiline"] : []),
    "--regexp",
    input.pattern,
  ];
  return search(input, args, !input.filesOnly, context);
}
