import { DrydockError } from "../../protocol/errors.ts";
import { MiB } from "../../protocol/limits.ts";
import type { Draft } from "./draft.ts";
import { noSuchSession } from "./record.ts";
import type { SessionStore } from "./store.ts";

/** Keeps a statement within both databases' limits on parameters and length. */
const GROUP = { sessions: 200, events: 2000, bytes: 8 * MiB };
/** More than one, so that a row held elsewhere does not stop every session. */
const LANES = 2;

interface Weight {
  events: number;
  bytes: number;
}

export const WEIGHTLESS: Weight = { events: 0, bytes: 0 };

interface Waiting extends Weight {
  id: string;
  /** Returns the function that answers the caller once the change is durable. */
  edit(draft: Draft): () => void;
  reject(error: unknown): void;
}

/**
 * Changes that arrive together share one transaction, so round trips and syncs are paid per group.
 * A change that arrives alone waits for nothing.
 */
export class GroupCommit {
  private waiting: Waiting[] = [];
  private lanes = 0;

  constructor(private readonly sessions: SessionStore) {}

  /** `edit` may refuse with a DrydockError, before it changes the draft. The rest of the group goes on. */
  change<Result>(id: string, weight: Weight, edit: (draft: Draft) => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      const apply = (draft: Draft) => {
        try {
          const result = edit(draft);
          return () => resolve(result);
        } catch (error) {
          if (!(error instanceof DrydockError)) throw error;
          return () => reject(error);
        }
      };
      this.waiting.push({ id, ...weight, edit: apply, reject });
      if (this.lanes === LANES) return;
      this.lanes++;
      setImmediate(() => this.commitNext());
    });
  }

  private async commitNext(): Promise<void> {
    const group = this.takeGroup();
    if (group.size > 0) await this.commit(group);
    if (this.waiting.length > 0) setImmediate(() => this.commitNext());
    else this.lanes--;
  }

  private takeGroup(): Map<string, Waiting> {
    const group = new Map<string, Waiting>();
    let { events, bytes } = GROUP;
    this.waiting = this.waiting.filter((change) => {
      if (group.has(change.id) || group.size === GROUP.sessions || events <= 0 || bytes <= 0) return true;
      group.set(change.id, change);
      events -= change.events;
      bytes -= change.bytes;
      return false;
    });
    return group;
  }

  private async commit(group: Map<string, Waiting>): Promise<void> {
    try {
      const answers = await this.sessions.transact(async (tx, open) => {
        const locked = await this.sessions.lock(tx, [...group.keys()]);
        return new Map(locked.map((session) => [session.id, group.get(session.id)?.edit(open(session))]));
      });
      for (const { id, reject } of group.values()) {
        const answer = answers.get(id);
        if (answer) answer();
        else reject(noSuchSession(id));
      }
    } catch (error) {
      for (const { reject } of group.values()) reject(error);
    }
  }
}
