import { readFileSync } from "node:fs";
import type { FileVersion } from "../../protocol/changeset.ts";
import { isWithin, nameOf } from "../../protocol/tree-paths.ts";
import { MERGE_BYTES } from "../../runner/sources/merge-text.ts";
import { type Content, isLink } from "./disk.ts";
import { fold, forbiddenName } from "./names.ts";
import { childOf, foldersAbove, onDisk, pathWithin, statOf } from "./paths.ts";
import type { Shadow } from "./shadow.ts";

/** Git takes a folder for a repository, and obeys its config, only if its HEAD is a symlink or starts like this. */
const HEAD = /^(ref:\s*(refs\/|$)|[0-9a-f]{40})/i;
const BESIDE_HEAD = /^(objects|refs|commondir|gitdir|config|config\.worktree|hooks|info|modules|worktrees)(\/|$)/;

const readsAsHead = (content: Content) => typeof content === "string" || HEAD.test(content.toString("latin1", 0, 256));

function hasHead(root: string, folder: string) {
  const file = onDisk(root, childOf(folder, "HEAD"));
  const stat = statOf(file);
  return stat?.isSymbolicLink() || (stat?.isFile() && (stat.size > MERGE_BYTES || readsAsHead(readFileSync(file))));
}

/** Why a change is never made, even with the user's yes. */
export function reasonToRefuse(shadow: Shadow, path: string, after: FileVersion | null, content: Content) {
  const { root, repository, homeInTree } = shadow;
  const forbidden = forbiddenName(path);
  if (forbidden) return forbidden;
  const folded = fold(path);
  if (homeInTree !== null && isWithin(folded, fold(homeInTree))) return "it is inside Drydock's own folder";
  const gitDirs = repository ? [repository.gitDir, repository.commonDir].map((dir) => pathWithin(root, dir)) : [];
  const insideRepository =
    gitDirs.some((dir) => dir !== null && isWithin(folded, fold(dir))) ||
    foldersAbove(path).some(
      (folder) => BESIDE_HEAD.test(fold(path.slice(folder ? folder.length + 1 : 0))) && hasHead(root, folder),
    );
  if (insideRepository) return "it is inside a git repository's own files";
  const makesHead = after && nameOf(folded) === "head" && (isLink(after) || readsAsHead(content));
  return makesHead ? "git would take its folder for a repository" : undefined;
}
