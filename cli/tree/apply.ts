import { createWriteStream, existsSync, readFileSync, rmSync, statSync } from "node:fs";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { type Change, readChangeset } from "../../protocol/changeset.ts";
import { toTreePath } from "../../protocol/tree-paths.ts";
import { MERGE_BYTES } from "../../runner/sources/merge-text.ts";
import { importCommits } from "./commits.ts";
import type { Content } from "./disk.ts";
import { reasonToHold } from "./holds.ts";
import type { Tree } from "./locate.ts";
import { shown } from "./paths.ts";
import { Programs } from "./programs.ts";
import { type Destination, type Incoming, type Outcome, settle } from "./settle.ts";
import { Shadow } from "./shadow.ts";
import { Ledger, type Unsettled } from "./unsettled.ts";

export interface Reported {
  /** Relative to the root. Like `reason`, it is safe to print. */
  path: string;
  reason: string;
  /** A file with the agent's version, if that was kept out of the tree. None if the agent deleted the file. */
  aside?: string;
}

export type Applied = Record<Outcome["kind"], Reported[]>;

const NOW_IGNORED = "git now ignores it, so your copy stays as it is, and is in no patch";

export const openTreeWriter = ({ tree, home }: { tree: Tree; home: string }) => new TreeWriter(tree, home);

/** The one way in which a sandbox's work reaches a user's tree. It trusts nothing in what it is given. */
export class TreeWriter {
  private readonly shadow: Shadow;
  private readonly ledger: Ledger;
  private readonly subdirectory: string;
  private programs: Programs;
  private last: Promise<unknown>;

  constructor(tree: Tree, home: string) {
    this.shadow = new Shadow(tree, home);
    this.ledger = new Ledger(this.shadow);
    this.subdirectory = toTreePath(tree.source.subdirectory);
    this.programs = new Programs(tree.root);
    // Reads git's config while the model thinks. A failure shows in the first `apply`.
    this.last = this.programs.visit("").catch(() => {});
  }

  /** Changesets must come in order. After a crash, the one that was cut off can be applied again. */
  apply(changeset: Readable): Promise<Applied> {
    return this.inTurn(async (applied) => {
      if (this.programs.isStale) this.programs = new Programs(this.shadow.root);
      const hold: Destination["reasonToHold"] = (change, local) =>
        reasonToHold(this.shadow, this.programs, change, local);
      for await (const change of readChangeset(changeset)) {
        if (change.ignored) {
          applied.refused.push({ path: shown(change.path.toString("latin1")), reason: NOW_IGNORED });
          continue;
        }
        const spool = change.size > MERGE_BYTES ? this.shadow.scratch() : undefined;
        try {
          const content = await this.receive(change, spool);
          await this.settle({ ...change, path: change.path.toString("latin1"), content }, hold, applied);
        } finally {
          if (spool) rmSync(spool, { force: true });
        }
      }
    });
  }

  /** The changes to this tree that wait for a yes, from any session. */
  listHeld(): Reported[] {
    return this.held().map(({ reported }) => reported);
  }

  /** Applies entries of `listHeld`. One that the agent has changed since it was listed stays held. */
  acceptHeld(accepted: readonly Reported[]): Promise<Applied> {
    return this.inTurn(async (applied) => {
      for (const { record, reported } of this.heldAmong(accepted)) {
        await this.settle({ ...record, content: contentOf(reported.aside) }, async () => undefined, applied);
      }
      this.programs = new Programs(this.shadow.root);
    });
  }

  /** Stops listing them. The tree stays as it is. */
  discardHeld(discarded: readonly Reported[]) {
    for (const { record } of this.heldAmong(discarded)) this.ledger.put({ ...record, held: undefined });
  }

  importCommits(bundle: Readable, branch: string): Promise<string | null> {
    return importCommits(this.shadow, bundle, branch);
  }

  private inTurn(work: (applied: Applied) => Promise<void>): Promise<Applied> {
    const applied: Applied = { written: [], merged: [], conflicts: [], held: [], refused: [] };
    const turn = this.last.then(() => work(applied));
    this.last = turn.catch(() => {});
    return turn.then(() => applied);
  }

  private async receive({ content, after }: Change, spool: string | undefined): Promise<Content> {
    if (spool) {
      await pipeline(content, createWriteStream(spool));
      return spool;
    }
    const chunks = [];
    for await (const chunk of content) chunks.push(chunk);
    const bytes = Buffer.concat(chunks);
    // It is the base of a later merge.
    if (after) this.shadow.writeObject("blob", bytes);
    return bytes;
  }

  private async settle(change: Incoming, reasonToHold: Destination["reasonToHold"], applied: Applied) {
    const { shadow, ledger, subdirectory } = this;
    const { kind, ...rest } = await settle({ shadow, ledger, subdirectory, reasonToHold }, change);
    applied[kind].push({ path: shown(change.path), ...rest });
  }

  /** Deletions come first, as in a changeset. */
  private held(): { record: Unsettled; reported: Reported }[] {
    const order = ({ after, path }: Unsettled) => `${after ? 1 : 0}${path}`;
    return this.ledger
      .all()
      .sort((a, b) => (order(a) < order(b) ? -1 : 1))
      .flatMap((record) => {
        const aside = record.after && this.ledger.asidePath(record.path, record.after);
        if (!record.held || (aside && !existsSync(aside))) return [];
        return { record, reported: { path: shown(record.path), reason: record.held, ...(aside && { aside }) } };
      });
  }

  private heldAmong(entries: readonly Reported[]) {
    const identity = ({ path, aside }: Reported) => `${path}\0${aside}`;
    const wanted = new Set(entries.map(identity));
    return this.held().filter(({ reported }) => wanted.has(identity(reported)));
  }
}

function contentOf(file: string | undefined): Content {
  if (!file) return Buffer.alloc(0);
  return statSync(file).size > MERGE_BYTES ? file : readFileSync(file);
}
