import { realpathSync } from "node:fs";
import { nameOf, parentOf, toTreePath } from "../../../protocol/tree-paths.ts";
import type { OperationContext } from "../operation.ts";
import { onDisk } from "./disk.ts";
import type { GitContext } from "./git.ts";
import { Ledger } from "./ledger.ts";
import type { Base } from "./listing.ts";
import { Scanner } from "./scanner.ts";
import { SetupRecord } from "./setup-record.ts";
import { StatCache } from "./stat-cache.ts";
import { Store } from "./store.ts";
import { Survey } from "./survey.ts";

/** Several containers wait at once, and those that are at work need watches too. */
const IDLE_SHARE_OF_WATCHES = 1 / 8;

/** The state that the runner holds: a base, and how many checkpoints it has received since. */
export interface Held {
  commit: string | null;
  checkpoints: number;
  /** The hash of the last one. */
  latest: string | null;
}

/** What a toolbox knows of its volume. All of it can be worked out again from the disk. */
export class Volume {
  readonly store: Store;
  /** Raw paths, the first with no symlink above it. */
  readonly root: string;
  readonly home: string;
  readonly state: string;
  readonly sessionFile: string;
  private ledger: Ledger | undefined;
  private scanner: Scanner | undefined;
  private survey: Survey | undefined;
  private cache: StatCache | undefined;
  private setup: SetupRecord | undefined;

  constructor({ workspace, home, state }: OperationContext) {
    const root = toTreePath(workspace);
    this.root = `${realpathSync.native(onDisk(parentOf(root)), "latin1")}/${nameOf(root)}`;
    this.home = toTreePath(home);
    this.state = toTreePath(state);
    this.sessionFile = `${this.state}/workspace-session`;
    this.store = new Store(`${state}/workspace`);
  }

  async openLedger(context: GitContext, commit: string | null): Promise<Ledger> {
    const known = commit ? await this.survey?.rebase(context, this.store, commit) : undefined;
    if (!known) this.forget();
    this.ledger = await Ledger.open(context, this.store, commit, known);
    return this.ledger;
  }

  /** For a toolbox that waits for a session. No other container may be on the volume, now or before `takeSurvey`. */
  async makeSurvey(context: GitContext) {
    this.forget();
    const commit = Ledger.lastCommit(this.store);
    if (!commit) return;
    const { base } = await Ledger.open(context, this.store, commit);
    const scanner = this.newScanner(base, base.keys());
    // Until the survey holds it, so that a failure closes it.
    this.scanner = scanner;
    const survey = await Survey.take(this.root, scanner, this.statCache(), commit, base);
    if (scanner.shareOfWatches > IDLE_SHARE_OF_WATCHES) return this.forget();
    this.scanner = undefined;
    this.survey = survey;
  }

  /** Gives the survey once, if it still holds. Its scanner then goes on as the volume's. */
  async takeSurvey(): Promise<Survey | undefined> {
    const { survey } = this;
    if (!survey) return undefined;
    this.survey = undefined;
    this.scanner = survey.scanner;
    if (await survey.scanner.isUndisturbed()) return survey;
    this.stopScanning();
    return undefined;
  }

  /** Drops a checkpoint that was written down here but never reached the runner. */
  async ledgerAt(context: GitContext, held: Held): Promise<Ledger> {
    const ledger = this.ledger?.commit === held.commit ? this.ledger : await this.openLedger(context, held.commit);
    if (ledger.checkpointAt(held.checkpoints - 1) !== held.latest) {
      throw new Error("The volume has lost its record of the checkpoints.");
    }
    if (ledger.length > held.checkpoints) {
      ledger.rewind(held.checkpoints);
      this.stopScanning();
    }
    ledger.confirm();
    return ledger;
  }

  statCache(): StatCache {
    this.cache ??= new StatCache(toTreePath(`${this.store.folder}/stats`));
    return this.cache;
  }

  /** It is never forgotten, so that it outlasts a command that deletes the toolbox's records. */
  setupRecord(): SetupRecord {
    this.setup ??= new SetupRecord(`${this.state}/setup`);
    return this.setup;
  }

  scannerFor(ledger: Ledger): Scanner {
    if (this.survey) this.stopScanning();
    this.scanner ??= this.newScanner(ledger.base, ledger.files().keys());
    return this.scanner;
  }

  /** The next scan will compare every file with the ledger. */
  stopScanning() {
    for (const scanner of [this.scanner, this.survey?.scanner]) scanner?.close();
    this.scanner = undefined;
    this.survey = undefined;
  }

  forget() {
    this.stopScanning();
    this.ledger = undefined;
    this.cache = undefined;
  }

  private newScanner(base: Base, known: Iterable<string>): Scanner {
    return new Scanner(this.root, toTreePath(`${this.store.folder}/sentinels`), base, known);
  }
}
