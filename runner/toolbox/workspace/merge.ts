import { createReadStream, mkdirSync, readFileSync } from "node:fs";
import type { FileVersion } from "../../../protocol/changeset.ts";
import { sameVersion } from "../../../protocol/changeset.ts";
import type { Merge } from "../../../protocol/events.ts";
import { parentOf } from "../../../protocol/tree-paths.ts";
import { hasMarkers, MERGE_BYTES, mergeText } from "../../sources/merge-text.ts";
import { removeFile, writeEntry } from "./checkout.ts";
import { bytesOf, ensureFolder, foldersOf, holdsFile, namesIn, onDisk, statOf } from "./disk.ts";
import { type GitContext, GitFailure, gitOutput } from "./git.ts";
import type { Incoming } from "./incoming.ts";
import type { PathChange } from "./ledger.ts";
import { readVersion } from "./read-version.ts";
import type { Volume } from "./volume.ts";

export interface MergeInput {
  /** Writes nothing if anything is in conflict. */
  allOrNothing: boolean;
  /** Whether the earlier checkpoints have come, so that a missing base is final. */
  hasEarlier: boolean;
  /** Where their version of a file goes when markers cannot show the conflict. */
  aside: string;
}

const LISTED = { merged: 50, conflicts: 1000 };

/** What becomes of one path. With no `result` it stays as it is, and with null it goes. */
interface Outcome {
  change: PathChange;
  result?: FileVersion | null;
  conflict?: string;
}

class LacksBase extends Error {}

/** Merges three-way into the files as they stand. Null, with nothing written, asks for the earlier checkpoints. */
export async function merge(context: GitContext, volume: Volume, incoming: Incoming, input: MergeInput) {
  let outcomes: Outcome[];
  try {
    outcomes = await new Judge(context, volume, incoming, input.hasEarlier).decide();
  } catch (error) {
    if (error instanceof LacksBase) return null;
    throw error;
  }
  const conflicts = outcomes.flatMap(({ change, conflict }) =>
    conflict ? { path: bytesOf(change.path).toString(), reason: conflict } : [],
  );
  const applied = input.allOrNothing && conflicts.length > 0 ? [] : outcomes;
  for (const { change, result, conflict } of applied) {
    const { path, after } = change;
    if (result === null) removeFile(volume.root, path);
    else if (result) {
      for (const folder of [...foldersOf([path])].sort()) ensureFolder(`${volume.root}/${folder}`);
      await writeEntry(`${volume.root}/${path}`, result.mode, createReadStream(incoming.fileOf(result.id)));
    } else if (conflict && after) {
      mkdirSync(onDisk(parentOf(`${input.aside}/${path}`)), { recursive: true });
      // A symlink's target is written as text.
      await writeEntry(`${input.aside}/${path}`, "100644", createReadStream(incoming.fileOf(after.id)));
    }
  }
  incoming.clear();
  const clean = applied.filter(({ conflict }) => !conflict).map(({ change }) => bytesOf(change.path).toString());
  return {
    files: clean.length,
    merged: clean.slice(0, LISTED.merged),
    conflicts: conflicts.slice(0, LISTED.conflicts),
  } satisfies Merge;
}

class Judge {
  private readonly deleted = new Set<string>();

  constructor(
    private readonly context: GitContext,
    private readonly volume: Volume,
    private readonly incoming: Incoming,
    private readonly hasEarlier: boolean,
  ) {}

  /** Deletions come first, so that a file can take the place of a folder. */
  async decide(): Promise<Outcome[]> {
    const { changes } = this.incoming;
    const outcomes = [];
    for (const change of [...changes.filter(({ after }) => !after), ...changes.filter(({ after }) => after)]) {
      const outcome = { change, ...(await this.decideOn(change)) };
      if (outcome.result === null) this.deleted.add(change.path);
      outcomes.push(outcome);
    }
    return outcomes;
  }

  private async decideOn({ path, before, after }: PathChange): Promise<Omit<Outcome, "change">> {
    const file = `${this.volume.root}/${path}`;
    const stats = holdsFile(this.volume.root, path) ? statOf(file) : undefined;
    const ours = stats ? await readVersion(file, stats) : null;
    if (stats && !ours) return { conflict: "your copy cannot be read" };
    if (sameVersion(ours, after)) return {};
    if (after && !ours && this.isObstructed(path)) return { conflict: "a file or a folder of yours is in its way" };
    if (sameVersion(ours, before)) return { result: after };
    if (!after) return { conflict: "you changed it, and the subagent deleted it" };
    if (!ours || !stats) return { conflict: "you deleted it, and the subagent changed it" };
    if ([ours, before, after].some((version) => version?.mode === "120000")) {
      return { conflict: "you both changed it, and a symlink cannot be merged" };
    }

    const mode = before?.mode === after.mode ? ours.mode : after.mode;
    if (ours.id === before?.id || ours.id === after.id) return { result: { mode, id: after.id } };
    if (before && !(await this.fetchBase(path, before.id))) {
      return { conflict: "you both changed it, and the version that it started from is gone" };
    }
    const [base, theirs] = [before ? this.incoming.read(before.id) : Buffer.alloc(0), this.incoming.read(after.id)];
    if (!base || !theirs || stats.size > MERGE_BYTES)
      return { conflict: "you both changed it, and it is too large to merge" };
    const own = readFileSync(onDisk(file));
    const git = { cwd: "/", env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" } };
    const merged = await mergeText({ scratch: this.incoming.scratch, git }, own, base, theirs, "subagent");
    if (!merged) return { conflict: "you both changed it, and it is binary" };
    if (merged.conflicted && hasMarkers(own)) return { conflict: "it still has the markers of an earlier conflict" };
    const result = { mode, id: this.incoming.keep(merged.text) };
    return merged.conflicted
      ? { result, conflict: "you both changed the same lines; it has conflict markers" }
      : { result };
  }

  /** Whether writing `path` would destroy something that stays. */
  private isObstructed(path: string): boolean {
    for (const folder of [...foldersOf([path])].sort()) {
      const stats = statOf(`${this.volume.root}/${folder}`);
      if (!stats?.isDirectory()) return stats !== undefined && !this.deleted.has(folder);
    }
    return this.holdsAnything(path);
  }

  private holdsAnything(path: string): boolean {
    const file = `${this.volume.root}/${path}`;
    const stats = statOf(file);
    if (stats?.isDirectory()) return namesIn(file).some((name) => this.holdsAnything(`${path}/${name}`));
    return stats !== undefined && !this.deleted.has(path);
  }

  private async fetchBase(path: string, id: string): Promise<boolean> {
    const { incoming, context } = this;
    const { store } = this.volume;
    if (incoming.has(id)) return true;
    const content = store.hasCopy(path, id)
      ? store.readCopy(path, id).content
      : gitOutput(context, ["cat-file", "blob", id], { env: store.scratchRepository() });
    try {
      await incoming.store(id, content);
      return true;
    } catch (error) {
      if (!(error instanceof GitFailure)) throw error;
      if (this.hasEarlier) return false;
      throw new LacksBase();
    }
  }
}
