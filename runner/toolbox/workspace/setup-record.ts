import type { FileVersion } from "../../../protocol/changeset.ts";
import { sameVersion } from "../../../protocol/changeset.ts";
import { readJson, removeTree, writeJson } from "./disk.ts";
import type { Ledger } from "./ledger.ts";

/** Set-up turned a covered file from `base` into `made`. */
export interface SetupChange {
  base: FileVersion | null;
  made: FileVersion | null;
}

interface Saved {
  done: string | null;
  changes: [path: string, SetupChange][];
}

/** What the project's set-up command did on this volume. Its changes stay on the disk and out of the ledger. */
export class SetupRecord {
  /** The mark of the set-up that succeeded here, as long as all its changes stand. */
  done: string | null;
  changes: Map<string, SetupChange>;

  constructor(private readonly file: string) {
    const saved = readJson<Saved>(file);
    this.done = saved?.done ?? null;
    this.changes = new Map(saved?.changes);
  }

  /** What a file holds if no tool call has changed it since the last checkpoint. */
  expected(ledger: Ledger, path: string): FileVersion | null {
    const version = ledger.versionOf(path);
    const change = this.changes.get(path);
    return change && sameVersion(change.base, version) ? change.made : version;
  }

  /** A change to a file that has moved on since no longer counts. */
  dropOvertaken(ledger: Ledger) {
    this.drop([...this.changes].flatMap(([path, { base }]) => (sameVersion(base, ledger.versionOf(path)) ? [] : path)));
  }

  /** Without these changes the set-up is not whole, so it will run again. */
  drop(paths: string[]) {
    for (const path of paths) this.changes.delete(path);
    if (paths.length > 0) this.save(null);
  }

  save(done: string | null) {
    this.done = done;
    writeJson(this.file, { done, changes: [...this.changes] } satisfies Saved);
  }

  clear() {
    this.done = null;
    this.changes.clear();
    removeTree(this.file);
  }
}
