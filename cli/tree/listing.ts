import { isWithin, toTreePath } from "../../protocol/tree-paths.ts";
import { type GitOptions, gitRecords, userEnvironment } from "../../runner/sources/git.ts";
import { TreeSize } from "../../runner/sources/tree-size.ts";
import { mayHoldKeys } from "./env-files.ts";
import { matcher } from "./ignored.ts";
import { childOf, onDisk, statOf } from "./paths.ts";
import { repositoryAt, userGit } from "./repository.ts";
import type { Shadow } from "./shadow.ts";

export const SHRINK_TREE = "List what the agent does not need in .gitignore, or run it in a smaller project.";

/** How to ask git about the files in `folder`, which is the root or the top of a nested repository. */
export function listerFor(shadow: Shadow, folder: string): GitOptions {
  const top = onDisk(shadow.root, folder).toString();
  // A repository that came in an archive could name any program here.
  const config = { "core.fsmonitor": "" };
  if (repositoryAt(top)) return { ...userGit(top), config };
  return { cwd: top, env: { ...userEnvironment(), GIT_DIR: shadow.path, GIT_WORK_TREE: top }, config };
}

/** What git tracks or would track, less untracked `.env` files, and what `include` names. Some may not be files on disk. */
export async function listFiles(shadow: Shadow, include: readonly string[]): Promise<string[]> {
  const { root, homeInTree } = shadow;
  const included = include.length > 0 ? await matcher(toTreePath(include.join("\n"))) : null;
  const size = new TreeSize(SHRINK_TREE);
  const paths: string[] = [];

  async function listRepository(top: string) {
    const options = listerFor(shadow, top);
    const hasGit = !options.env.GIT_DIR;
    const nested = new Set<string>();
    const found = (path: string) => {
      if (homeInTree !== null && isWithin(path, homeInTree)) return;
      if (path.endsWith("/")) nested.add(path.slice(0, -1));
      else {
        paths.push(path);
        size.add(path);
      }
    };
    // Records are "? PATH" for untracked files, and otherwise "TAG MODE ID STAGE\tPATH".
    for await (const records of gitRecords(
      ["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"],
      options,
    )) {
      for (const record of records) {
        const path = childOf(top, record.slice(record[0] === "?" ? 2 : record.indexOf("\t") + 1));
        const outsideSparseCheckout = record[0] === "S" && !statOf(onDisk(root, path));
        const holdsKeys = hasGit && record[0] === "?" && mayHoldKeys(shadow, path) && !included?.ignores(path);
        if (!outsideSparseCheckout && !holdsKeys) found(path);
        if (record[0] !== "?" && record.startsWith("160000", 2)) nested.add(path);
      }
    }
    if (included) {
      for await (const path of ignoredFiles(shadow, top)) if (included.ignores(path)) found(path);
    }
    for (const path of nested) {
      const folder = onDisk(root, path);
      if (statOf(folder)?.isDirectory() && repositoryAt(folder.toString())) await listRepository(path);
    }
  }

  await listRepository("");
  return paths;
}

/** An ignored repository is one path that ends in "/". */
export async function* ignoredFiles(shadow: Shadow, top: string): AsyncGenerator<string> {
  const args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard"];
  for await (const records of gitRecords(args, listerFor(shadow, top)))
    yield* records.map((path) => childOf(top, path));
}
