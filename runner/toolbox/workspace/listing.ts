import { type FileMode, type FileVersion, fileModes, isTreePath } from "../../../protocol/changeset.ts";
import { readJson, writeJson } from "./disk.ts";
import { type GitContext, GitFailure, git } from "./git.ts";
import type { Store } from "./store.ts";

/** The files of a snapshot. */
export type Base = ReadonlyMap<string, FileVersion>;

type Listing = [path: string, mode: FileMode, id: string][];

/** Undefined for what is not a file, or is one that no workspace may hold. */
const modeFor = (path: string, octal: string | undefined) =>
  isTreePath(path) ? fileModes.find((known) => known === octal) : undefined;

/** Git is asked only if `keptIn` does not hold the answer. */
export async function readBase(context: GitContext, store: Store, commit: string, keptIn: string): Promise<Base> {
  let listing = readJson<Listing>(keptIn);
  if (!listing) {
    listing = [];
    const listed = await git(context, ["ls-tree", "-r", "-z", commit], { env: store.scratchRepository() });
    for (const [, octal, id = "", path = ""] of listed.matchAll(/(\d+) \w+ (\w+)\t([^\0]*)\0/g)) {
      const mode = modeFor(path, octal);
      if (mode) listing.push([path, mode, id]);
    }
    writeJson(keptIn, listing);
  }
  const base = new Map<string, FileVersion>();
  for (const [path, mode, id] of listing) base.set(path, { mode, id });
  return base;
}

/** What `to` has at each path where it differs from `from`. Undefined if the packs lack either. */
export async function changesBetween(context: GitContext, store: Store, from: string, to: string) {
  const args = ["diff-tree", "-r", "-z", "--no-renames", from, to, "--"];
  const listed = await git(context, args, { env: store.scratchRepository() }).catch((error) => {
    if (!(error instanceof GitFailure)) throw error;
  });
  if (listed === undefined) return undefined;
  const changes = new Map<string, FileVersion | null>();
  for (const [, octal, id = "", path = ""] of listed.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]*)\0/g)) {
    const mode = modeFor(path, octal);
    if (isTreePath(path)) changes.set(path, mode ? { mode, id } : null);
  }
  return changes;
}
