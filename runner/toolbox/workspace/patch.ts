import type { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { foldersOf } from "./disk.ts";
import { type GitContext, git, gitOutput } from "./git.ts";
import type { Ledger, PathChange } from "./ledger.ts";
import type { Store } from "./store.ts";

/** Writes the diff from the base to the last checkpoint. Git sees two trees that hold only the changed paths. */
export async function writePatch(context: GitContext, store: Store, ledger: Ledger, output: Writable) {
  const changes = ledger.changes();
  if (changes.length === 0) return;
  const env = store.scratchRepository();
  await git(context, ["fast-import", "--quiet", "--done"], { env, input: twoCommits(store, ledger, changes) });
  await pipeline(gitOutput(context, [...diffArguments(changes), "before", "after"], { env }), output, { end: false });
}

/** The git command, less its two trees, that makes a patch for `git apply`. */
export function diffArguments(changes: PathChange[]): string[] {
  const renames = folderReplacesLink(changes) ? "--no-renames" : "--find-renames";
  return ["diff-tree", "-r", "--patch", "--binary", "--full-index", renames];
}

/** A rename's header has no mode, so `git apply` would think the symlink still there and refuse to write behind it. */
function folderReplacesLink(changes: PathChange[]) {
  const folders = foldersOf(changes.filter(({ after }) => after).map(({ path }) => path));
  return changes.some(({ path, before }) => before?.mode === "120000" && folders.has(path));
}

function* twoCommits(store: Store, ledger: Ledger, changes: PathChange[]) {
  for (const side of ["before", "after"] as const) {
    yield `commit refs/heads/${side}\ncommitter Drydock <> 0 +0000\ndata 0\n`;
    for (const { path, [side]: version } of changes) {
      if (!version) continue;
      if (ledger.isPacked(path, version.id)) {
        yield `M ${version.mode} ${version.id} ${quoted(path)}\n`;
        continue;
      }
      const { size, content } = store.readCopy(path, version.id);
      yield `M ${version.mode} inline ${quoted(path)}\ndata ${size}\n`;
      yield* content;
      yield "\n";
    }
  }
  yield "done\n";
}

const quoted = (path: string) =>
  `"${path.replace(/[^\w./-]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`)}"`;
