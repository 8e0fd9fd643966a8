import { appendFileSync, truncateSync } from "node:fs";
import { type Change, type FileVersion, sameVersion } from "../../../protocol/changeset.ts";
import { toTreePath } from "../../../protocol/tree-paths.ts";
import { ensureFolder, keepOnly, namesIn, onDisk, parseJson, readPlainFile, statOf } from "./disk.ts";
import type { GitContext } from "./git.ts";
import { type Base, readBase } from "./listing.ts";
import type { Store } from "./store.ts";

export interface PathChange {
  path: string;
  before: FileVersion | null;
  after: FileVersion | null;
  ignored?: Change["ignored"];
}

/** A checkpoint without its bytes, named by the hash of its artifact. */
interface Step {
  sha256: string;
  changes: PathChange[];
}

const ledgersOf = (store: Store) => toTreePath(`${store.folder}/ledger`);

/** What the files should be: a base tree and the checkpoints since. It is journalled, so it outlives the toolbox. */
export class Ledger {
  private steps: Step[] = [];
  private readonly sinceBase = new Map<string, FileVersion | null>();
  /** The last step's changes, until it is known to stand. */
  private unconfirmed: PathChange[] = [];

  private constructor(
    private readonly store: Store,
    readonly commit: string | null,
    readonly base: Base,
    private readonly journal: string,
  ) {
    for (const line of (readPlainFile(journal) ?? "").split("\n").slice(0, -1)) {
      const step = parseJson<Step>(line);
      if (!step) break;
      this.steps.push(step);
    }
    // This also cuts off a line that a dying toolbox left unfinished.
    this.rewind(this.steps.length);
  }

  /** The commit of the ledger that was last open on this volume. */
  static lastCommit(store: Store): string | undefined {
    const names = statOf(ledgersOf(store))?.isDirectory() ? namesIn(ledgersOf(store)) : [];
    return names.find((name) => /^[0-9a-f]{40}$/.test(name));
  }

  /** `known` spares listing the commit's files. */
  static async open(context: GitContext, store: Store, commit: string | null, known?: Base): Promise<Ledger> {
    const ledgers = ledgersOf(store);
    const name = commit ?? "empty";
    keepOnly(ledgers, [name]);
    ensureFolder(`${ledgers}/${name}`);
    const base = known ?? (commit ? await readBase(context, store, commit, `${ledgers}/${name}/base`) : new Map());
    return new Ledger(store, commit, base, `${ledgers}/${name}/journal`);
  }

  get length() {
    return this.steps.length;
  }

  checkpointAt = (index: number) => this.steps[index]?.sha256 ?? null;

  versionOf(path: string): FileVersion | null {
    const changed = this.sinceBase.get(path);
    return changed === undefined ? (this.base.get(path) ?? null) : changed;
  }

  files(): Map<string, FileVersion> {
    const files = new Map(this.base);
    for (const [path, version] of this.sinceBase) {
      if (version) files.set(path, version);
      else files.delete(path);
    }
    return files;
  }

  /** From the base to now. */
  changes(): PathChange[] {
    return [...this.sinceBase]
      .map(([path, after]) => ({ path, before: this.base.get(path) ?? null, after }))
      .filter(({ before, after }) => !sameVersion(before, after));
  }

  /** Whether these bytes are in the packs. If not, they are a copy. */
  isPacked = (path: string, id: string) => this.base.get(path)?.id === id;

  copies(): { path: string; id: string }[] {
    return this.changes().flatMap(({ path, after }) =>
      after && !this.isPacked(path, after.id) ? [{ path, id: after.id }] : [],
    );
  }

  append(step: Step) {
    appendFileSync(onDisk(this.journal), lineOf(step), "latin1");
    this.steps.push(step);
    for (const { path, after } of step.changes) this.sinceBase.set(path, after);
    this.unconfirmed = step.changes;
  }

  /** The last step stands, so the copies that it replaced can go. */
  confirm() {
    for (const { path, before, after } of this.unconfirmed) {
      if (before && before.id !== after?.id) this.store.removeCopy(path, before.id);
    }
    this.unconfirmed = [];
  }

  rewind(length: number) {
    this.steps = this.steps.slice(0, length);
    this.unconfirmed = [];
    this.sinceBase.clear();
    let bytes = 0;
    for (const step of this.steps) {
      bytes += lineOf(step).length;
      for (const { path, after } of step.changes) this.sinceBase.set(path, after);
    }
    appendFileSync(onDisk(this.journal), "");
    truncateSync(onDisk(this.journal), bytes);
  }
}

const lineOf = (step: Step) => `${JSON.stringify(step)}\n`;
