import { realpathSync } from "node:fs";
import { nameOf, parentOf, toTreePath } from "../../../protocol/tree-paths.ts";
import type { OperationContext } from "../operation.ts";
import { onDisk } from "./disk.ts";
import type { GitContext } from "./git.ts";
import { Ledger } from "./ledger.ts";
import { Scanner } from "./scanner.ts";
import { SetupRecord } from "./setup-record.ts";
import { StatCache } from "./stat-cache.ts";
import { Store } from "./store.ts";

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
    this.forget();
    this.ledger = await Ledger.open(context, this.store, commit);
    return this.ledger;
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
    const sentinels = toTreePath(`${this.store.folder}/sentinels`);
    this.scanner ??= new Scanner(this.root, sentinels, ledger.base, ledger.files().keys());
    return this.scanner;
  }

  /** The next scan will compare every file with the ledger. */
  stopScanning() {
    this.scanner?.close();
    this.scanner = undefined;
  }

  forget() {
    this.stopScanning();
    this.ledger = undefined;
    this.cache = undefined;
  }
}
