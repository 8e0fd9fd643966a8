import { blobId, type FileVersion, sameVersion } from "../../protocol/changeset.ts";
import { codeOf } from "../../protocol/errors.ts";
import { hasMarkers, mergeText } from "../../runner/sources/merge-text.ts";
import {
  type Content,
  changeMode,
  isLink,
  type Local,
  readLocal,
  removeLocal,
  replaceLocal,
  sameContent,
} from "./disk.ts";
import { noteIfEnvFile } from "./env-files.ts";
import { isIgnored } from "./ignored.ts";
import { readBlob } from "./read-blob.ts";
import { reasonToRefuse } from "./refusals.ts";
import type { Shadow } from "./shadow.ts";
import type { Ledger, Unsettled } from "./unsettled.ts";

export interface Incoming {
  path: string;
  before: FileVersion | null;
  after: FileVersion | null;
  content: Content;
}

export interface Outcome {
  kind: "written" | "merged" | "conflicts" | "held" | "refused";
  reason: string;
  aside?: string;
}

export interface Destination {
  shadow: Shadow;
  ledger: Ledger;
  /** The folder that the user's shell is in. */
  subdirectory: string;
  reasonToHold: (change: Incoming, local: Local) => Promise<string | undefined>;
}

const ATTEMPTS = 3;

/** Brings one change into the user's tree. */
export async function settle(destination: Destination, change: Incoming): Promise<Outcome> {
  const settling = new Settling(destination, change);
  try {
    const refusal = reasonToRefuse(destination.shadow, change.path, change.after, change.content);
    if (refusal) return { kind: "refused", reason: refusal };
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const outcome = await settling.attempt();
      if (outcome) return outcome;
    }
    return settling.keepLocal("conflicts", "it keeps changing here");
  } catch (error) {
    if (!codeOf(error)) throw error;
    return settling.keepLocal("refused", `it cannot be written here (${codeOf(error)})`);
  }
}

class Settling {
  /** The path's record, if this change follows or repeats the one in it. */
  private readonly record: Unsettled | undefined;
  private readonly isRepeat: boolean;
  /** What both the user's file and the agent's descend from. */
  private readonly base: FileVersion | null;
  private readonly own: string | undefined;

  constructor(
    private readonly to: Destination,
    private readonly change: Incoming,
  ) {
    const record = to.ledger.get(change.path);
    this.isRepeat =
      record !== undefined && sameVersion(record.before, change.before) && sameVersion(record.after, change.after);
    this.record = record && (this.isRepeat || sameVersion(record.after, change.before)) ? record : undefined;
    this.own = record?.own;
    this.base = this.record ? this.record.base : change.before;
  }

  /** Undefined if the user saved the file meanwhile. */
  async attempt(): Promise<Outcome | undefined> {
    const { path, before, after, content } = this.change;
    const { root } = this.to.shadow;
    const local = readLocal(root, path);
    const mine = local.version;
    if (after && local.obstacle === "linked parent")
      return this.keepLocal("refused", "its path leads through a symlink");
    if (mine && (await this.isUsersOwn(mine))) return this.keepOwn(mine);
    const mode = this.modeFor(mine);
    const verb = after ? (mine ? "changed" : "added") : "deleted";
    const written = (done: boolean, reason = verb): Outcome | undefined => {
      if (done) this.to.ledger.clear(path);
      return done ? { kind: "written", reason } : undefined;
    };
    if (sameContent(mine, after) && (!mine || mine.mode === mode)) return written(true, "already done");
    if (sameVersion(this.base, after) && !this.record?.merge && !sameContent(mine, before)) {
      return written(true, "the agent took back a change that was never written");
    }

    const hold = await this.to.reasonToHold(this.change, local);
    if (hold) return this.keepLocal("held", hold);
    if (local.obstacle) return this.keepLocal("conflicts", "you have a file where it needs a folder, or the reverse");
    if (sameContent(mine, after)) return written(changeMode(root, path, local, mode));
    if (sameContent(mine, before) || (sameContent(mine, this.base) && !this.record?.merge)) {
      if (after) noteIfEnvFile(this.to.shadow, path, after);
      return written(
        after ? replaceLocal(root, path, local, mode, content) : removeLocal(root, path, local, this.to.subdirectory),
      );
    }
    return this.reconcile(local);
  }

  /** Leaves the user's file as it is, and puts the agent's version aside. */
  keepLocal(kind: Outcome["kind"], reason: string, own?: string): Outcome {
    const { path, before, after, content } = this.change;
    const aside = after ? this.to.ledger.setAside(path, after, content) : undefined;
    const held = kind === "held" ? reason : undefined;
    this.to.ledger.put({ path, before, after, base: this.base, merge: this.record?.merge, held, own });
    return { kind, reason, ...(aside && { aside }) };
  }

  /** No snapshot holds an ignored file, so equal bytes do not show that it came from the agent. */
  private async isUsersOwn(mine: FileVersion): Promise<boolean> {
    const { path, after } = this.change;
    const wasThere = this.own === mine.id || (!this.base && sameContent(mine, after));
    return wasThere && isIgnored(this.to.shadow.root, path);
  }

  private keepOwn(mine: FileVersion): Outcome {
    const { path, before, after } = this.change;
    if (after && !sameContent(mine, after)) {
      return this.keepLocal("conflicts", "you already have a file of this name", mine.id);
    }
    this.to.ledger.put({ path, before, after, base: null, own: mine.id });
    return { kind: "written", reason: "yours stays" };
  }

  /** The user's executable bit stays unless the agent changed it. */
  private modeFor(mine: FileVersion | null): FileVersion["mode"] {
    const { before, after } = this.change;
    const mode = after?.mode ?? "100644";
    const untouched = before?.mode === mode && this.base?.mode === mode;
    return mine && untouched && !isLink(mine) && !isLink(after) ? mine.mode : mode;
  }

  /** Both sides have changed the file. */
  private async reconcile(local: Local): Promise<Outcome | undefined> {
    const { shadow, ledger } = this.to;
    const { path, before, after, content } = this.change;
    const { version: mine, bytes } = local;
    const conflict = (reason: string) => this.keepLocal("conflicts", reason);
    if (!after) return conflict("the agent deleted it and you changed it");
    if (!mine) return conflict("you deleted it and the agent changed it");
    // While the last merge is untouched it is made anew from the user's own text, so markers never pile up.
    const last = this.record?.merge;
    const redo = last && (mine.id === last.result || (this.isRepeat && mine.id === last.replaced)) ? last : undefined;
    const base = (this.isRepeat ? last : redo)?.base ?? this.base;
    if (!base) return conflict("you already have a file of this name");
    if ([mine, base, after].some(isLink)) return conflict("you both changed it, and a symlink cannot be merged");
    if (await isIgnored(shadow.root, path)) return conflict("your copy differs, and git ignores it");

    const mode = this.modeFor(mine);
    if (!redo && base.id === after.id) {
      const done = changeMode(shadow.root, path, local, mode);
      return done ? { kind: "merged", reason: "your text is kept" } : undefined;
    }
    if (!bytes || typeof content === "string") return conflict("you both changed it, and it is too large to merge");
    const [ours, ancestor] = await Promise.all([redo ? readBlob(shadow, redo.ours) : bytes, readBlob(shadow, base.id)]);
    if (!ours || !ancestor) return conflict("yours is not the version that the agent started from");
    const merged = await mergeText(shadow, ours, ancestor, content);
    if (!merged) return conflict("you both changed it, and it is binary");
    if (merged.conflicted && hasMarkers(ours)) return conflict("it still has conflict markers from an earlier step");
    // Two harmless texts can merge into one that is not.
    const refusal = reasonToRefuse(shadow, path, after, merged.text);
    if (refusal) return this.keepLocal("refused", refusal);
    const hold = await this.to.reasonToHold({ ...this.change, content: merged.text }, local);
    if (hold) return this.keepLocal("held", hold);

    // Recorded first, so that a repeat after a crash finds the file in one of two known states.
    const merge = { replaced: mine.id, result: blobId(merged.text), ours: shadow.writeObject("blob", ours), base };
    ledger.put({ path, before, after, base: after, merge });
    if (!replaceLocal(shadow.root, path, local, mode, merged.text)) return undefined;
    return merged.conflicted
      ? { kind: "conflicts", reason: "you both changed the same lines; it has conflict markers" }
      : { kind: "merged", reason: "your edit is kept" };
  }
}
