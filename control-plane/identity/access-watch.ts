import type { ServerResponse } from "node:http";
import type { Signals, Topic } from "../store/database.ts";
import type { Caller } from "./callers.ts";

/** The longest delay that a timer takes. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

interface Held {
  topics: Topic[];
  recheck(): void;
}

/** Cuts off a long reply, such as a stream, as soon as its request would no longer be let in. */
export class AccessWatch {
  /** Read it before authenticating: a change may fall between that and `hold`. */
  changes = 0;
  private readonly held = new Set<Held>();

  constructor(signals: Signals) {
    const recheck = (topic?: Topic) => {
      this.changes++;
      for (const held of this.held) if (!topic || held.topics.includes(topic)) held.recheck();
    };
    signals.on("changed", recheck).on("reconnected", recheck);
  }

  hold(
    response: ServerResponse,
    request: { caller: Caller; session: string; changes: number; admit(): Promise<unknown> },
  ): void {
    const { caller, session, changes, admit } = request;
    if (!("token" in caller) || caller.token.expiresAt === null || response.closed) return;
    const { id, expiresAt } = caller.token;
    const topics: Topic[] = [`token ${id}`, `session ${session}`];
    if (caller.kind === "user") topics.push(`user ${caller.name}`);
    // The client then asks again, and is told why.
    const cut = () => response.destroy();
    const held = { topics, recheck: () => void admit().catch(cut) };
    const expiry = setTimeout(cut, Math.max(0, Math.min(expiresAt - Date.now(), LONGEST_TIMER_MS)));
    this.held.add(held);
    response.once("close", () => {
      clearTimeout(expiry);
      this.held.delete(held);
    });
    if (changes !== this.changes) held.recheck();
  }
}
