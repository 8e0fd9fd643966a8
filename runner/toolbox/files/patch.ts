import { lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import { isWithin } from "../../../protocol/tree-paths.ts";
import type { OperationContext } from "../operation.ts";
import { commit, type FileState } from "./commit.ts";
import { Confinement, type Scope, unlessMissing } from "./confinement.ts";
import { loadFile, missing, requireFile, requireText, statOf } from "./inspect.ts";
import { describeSize, fileLimits } from "./limits.ts";
import { applyHunks, type Hunk, newSearchBudget } from "./text/hunks.ts";

/** One file's part of a patch, in either format. */
export interface FileChange {
  action: "add" | "update" | "delete" | "move" | "copy";
  path: string;
  /** Where a move or a copy goes. */
  to?: string;
  executable?: boolean;
  hunks: Hunk[];
}

const entryAt = (real: string) => unlessMissing(() => lstatSync(real));

const withExecutable = (mode: number, executable: boolean) =>
  executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;

/** The tree as a patch would leave it, held in memory until every change is known to fit. */
class Draft {
  private readonly writes = new Map<string, FileState>();
  private readonly removals = new Set<string>();
  private readonly budget = newSearchBudget();
  private loadedBytes = 0;

  constructor(private readonly confinement: Confinement) {}

  /** Gives the change's line of the report. */
  apply(change: FileChange): string {
    const { action, path, to = path, executable } = change;
    if (action === "delete") {
      // A unified diff lists what it deletes: a file that says otherwise is not the one that was meant.
      if (change.hunks.length > 0 && this.patched(change, this.load(path)).bytes.length > 0) {
        throw new DrydockError("conflict", `${path} holds more than the patch deletes. Read it again.`);
      }
      this.remove(path);
      return `D ${path}`;
    }
    const before = action === "add" ? { bytes: Buffer.alloc(0) } : this.load(path, action === "copy");
    const { bytes, notes } = this.patched(change, before);
    const mode = executable === undefined ? before.mode : withExecutable(before.mode ?? 0o644, executable);
    if (action === "move") {
      if (entryAt(this.confinement.toRemove(path))?.isSymbolicLink()) {
        throw new DrydockError("invalid", `${path} is a symbolic link. Move it with bash.`);
      }
      this.remove(path);
    }
    const entry = this.confinement.toRemove(to);
    const real = this.removals.has(entry) ? entry : this.confinement.toChange(to);
    if (action !== "update" && this.exists(real)) {
      throw new DrydockError("conflict", `${to} already exists. Update it, or delete it earlier in the patch.`);
    }
    this.writes.set(real, { bytes, mode });
    const line = { add: `A ${to}`, update: `M ${to}`, move: `R ${path} -> ${to}`, copy: `A ${to}` }[action];
    return notes.length > 0 ? `${line} (${notes.join("; ")})` : line;
  }

  save(): void {
    // A file may take the place of a folder, if the patch empties it.
    const folders = [...this.writes.keys()].filter((real) => entryAt(real)?.isDirectory());
    for (const folder of folders) {
      if (this.isEmptied(folder)) continue;
      throw new DrydockError("conflict", `${this.confinement.shown(folder)} is a folder. Name a file.`);
    }
    const files = [...this.removals].filter((real) => !folders.some((folder) => isWithin(real, folder)));
    commit(this.writes, [...files, ...folders]);
  }

  private isEmptied(folder: string): boolean {
    if ([...this.writes.keys()].some((real) => real.startsWith(`${folder}/`))) return false;
    return readdirSync(folder, { withFileTypes: true }).every((entry) => {
      const real = join(folder, entry.name);
      return entry.isDirectory() ? this.isEmptied(real) : this.removals.has(real);
    });
  }

  private patched({ path, hunks }: FileChange, { bytes }: FileState) {
    if (hunks.length === 0) return { bytes, notes: [] };
    requireText(path, bytes);
    return applyHunks(path, bytes, hunks, this.budget);
  }

  private exists(real: string): boolean {
    return this.writes.has(real) || (!this.removals.has(real) && entryAt(real)?.isDirectory() === false);
  }

  /** Git describes a copy from the `original`, whatever else the patch does to it. */
  private load(path: string, original = false): FileState {
    const real = this.confinement.toChange(path);
    const drafted = original ? undefined : this.writes.get(real);
    if (drafted) return drafted;
    const stats = !original && this.removals.has(real) ? undefined : statOf(real);
    if (!stats) throw missing(path, real, this.confinement);
    const bytes = loadFile(path, real, stats);
    this.loadedBytes += bytes.length;
    if (this.loadedBytes > fileLimits.patchedBytes) {
      const most = describeSize(fileLimits.patchedBytes);
      throw new DrydockError("too_large", `The files of one patch may come to ${most}. Split the patch.`);
    }
    return { bytes, mode: stats.mode };
  }

  private remove(path: string): void {
    const real = this.confinement.toRemove(path);
    const entry = entryAt(real);
    if (entry && !entry.isSymbolicLink()) requireFile(path, entry);
    if (!this.exists(real)) throw missing(path, real, this.confinement);
    this.writes.delete(real);
    if (entry) this.removals.add(real);
  }
}

export async function patchFiles(input: Scope & { changes: FileChange[] }, context: OperationContext) {
  const draft = new Draft(new Confinement(input, context));
  try {
    const report = input.changes.map((change) => draft.apply(change));
    draft.save();
    return { output: report.join("\n") };
  } catch (error) {
    const kind = error instanceof DrydockError ? error.kind : "internal";
    throw new DrydockError(kind, `No file was changed. ${messageOf(error)}`, { cause: error });
  }
}
