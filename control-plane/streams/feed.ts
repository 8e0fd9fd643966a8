import type { ServerResponse } from "node:http";
import type { Logger } from "pino";
import { DrydockError, isKind } from "../../protocol/errors.ts";
import type { SessionStore } from "../sessions/store.ts";
import type { Signals } from "../store/database.ts";
import { Follower, type RunnerView } from "./follower.ts";

export const HEARTBEAT_MS = 15_000;

/** This replica's open streams, by session. */
export class Feed {
  private readonly followers = new Map<string, Set<Follower>>();
  private readonly heartbeat = setInterval(() => this.visitAll((follower) => follower.beat()), HEARTBEAT_MS);
  private closed = false;

  constructor(
    signals: Signals,
    private readonly sessions: SessionStore,
    private readonly log: Logger,
  ) {
    signals.on("news", (news) => {
      for (const follower of this.followers.get(news.session) ?? []) follower.hear(news);
    });
    signals.on("reconnected", () => this.visitAll((follower) => follower.recheck()));
  }

  get hasStreams(): boolean {
    return this.followers.size > 0;
  }

  /** Returns the function that serves the stream on a response, until either side ends it. */
  stream(id: string, from: string | number, runner?: RunnerView): (response: ServerResponse) => Promise<void> {
    if (!/^\d{1,15}$/.test(String(from))) {
      throw new DrydockError("invalid", "Last-Event-ID must be the id of an event: a whole number.");
    }
    return async (response) => {
      const follower = new Follower(this.sessions, id, Number(from), response, runner);
      const followers = this.followers.get(id) ?? new Set();
      this.followers.set(id, followers.add(follower));
      if (this.closed) follower.end();
      try {
        await follower.serve();
      } catch (error) {
        // The client resumes from its last event, here or on another replica.
        if (!isKind(error, "unavailable") && !this.closed)
          this.log.error({ err: error, session: id }, "a stream failed");
        follower.end();
      } finally {
        followers.delete(follower);
        if (followers.size === 0) this.followers.delete(id);
      }
    };
  }

  close(): void {
    this.closed = true;
    clearInterval(this.heartbeat);
    this.visitAll((follower) => follower.end());
  }

  private visitAll(visit: (follower: Follower) => void): void {
    for (const followers of this.followers.values()) followers.forEach(visit);
  }
}
