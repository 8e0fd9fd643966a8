import type { ServerResponse } from "node:http";
import type { EventType } from "../../protocol/events.ts";
import { MiB } from "../../protocol/limits.ts";
import { isStored } from "../../protocol/storage.ts";
import { holdsLease } from "../sessions/record.ts";
import type { SessionStore } from "../sessions/store.ts";
import type { Entry, News } from "../store/database.ts";

/** A client that lets this much wait is disconnected. It loses no stored event: it resumes from the table. */
const MOST_BACKLOG = MiB;
const ENTRY_OVERHEAD = 64;

/** A runner's stream carries only some events, and lasts as long as its lease. */
export interface RunnerView {
  epoch: number;
  types: ReadonlySet<EventType>;
  /** The runner's side closed the connection. */
  onDrop(): void;
}

export function startEventStream(response: ServerResponse): void {
  response.writeHead(200, {
    "content-type": "text/event-stream",
    "cache-control": "no-store, no-transform",
    "x-accel-buffering": "no",
  });
  response.flushHeaders();
}

/** One stream of server-sent events. It sends news from memory, and reads the table for whatever that lacks. */
export class Follower {
  private backlog: Entry[] = [];
  private backlogSize = 0;
  private mayHaveMissed = true;
  private heard = { epoch: 0, batch: 0 };
  private ended = false;
  private wake = () => {};

  constructor(
    private readonly sessions: SessionStore,
    private readonly id: string,
    private cursor: number,
    private readonly response: ServerResponse,
    private readonly runner?: RunnerView,
  ) {
    startEventStream(response);
    response.on("drain", () => this.wake());
    const closed = () => {
      if (!this.ended) runner?.onDrop();
      this.end();
    };
    if (response.closed) closed();
    else response.on("close", closed);
  }

  async serve(): Promise<void> {
    while (!this.ended) {
      if (this.mayHaveMissed) await this.catchUp();
      else if (this.backlog.length > 0) await this.sendBacklog();
      else await this.sleep();
    }
  }

  hear(news: News): void {
    const { runner, heard } = this;
    const { epoch, batch } = news;
    const leaseEnded = runner && epoch >= runner.epoch && !holdsLease(news, runner.epoch);
    if (leaseEnded || this.backlogSize > MOST_BACKLOG) {
      this.end();
      return;
    }
    // The store lets a repeated batch through if it held only transient events.
    const repeat = batch !== undefined && epoch === heard.epoch && batch <= heard.batch;
    if (batch !== undefined) this.heard = { epoch, batch };
    for (const entry of news.entries) {
      const wanted = this.wants(entry);
      if (!isStored[entry.type] && (repeat || !wanted)) continue;
      this.backlog.push(wanted ? entry : { ...entry, json: "" });
      this.backlogSize += ENTRY_OVERHEAD + (wanted ? (entry.json?.length ?? 0) : 0);
    }
    this.wake();
  }

  recheck(): void {
    this.mayHaveMissed = true;
    this.wake();
  }

  beat(): void {
    if (!this.ended && !this.response.writableNeedDrain) this.response.write(":\n\n");
  }

  end(): void {
    if (this.ended) return;
    this.ended = true;
    if (this.response.writableNeedDrain) this.response.destroy();
    else this.response.end();
    this.wake();
  }

  /** What was heard meanwhile goes first, so that transient events keep their place among stored ones. */
  private async catchUp(): Promise<void> {
    this.mayHaveMissed = false;
    const session = await this.sessions.read(this.id);
    if (this.runner && !holdsLease(session, this.runner.epoch)) return this.end();
    await this.sendBacklog();
    await this.sendStored(session.last_seq);
  }

  private async sendBacklog(): Promise<void> {
    const entries = this.backlog;
    this.backlog = [];
    this.backlogSize = 0;
    let text = "";
    for (const entry of entries) {
      const stored = isStored[entry.type];
      const needed = stored && entry.json !== undefined ? entry.seq - 1 : entry.seq;
      if (this.cursor < needed) {
        await this.write(text);
        text = "";
        await this.sendStored(needed);
      }
      if (entry.seq === this.cursor + (stored ? 1 : 0)) text += this.take(entry);
    }
    await this.write(text);
  }

  private async sendStored(through: number): Promise<void> {
    if (this.ended) return;
    for await (const page of this.sessions.pages(this.id, this.cursor, through)) {
      await this.write(page.map((entry) => this.take(entry)).join(""));
      if (this.ended) return;
    }
  }

  /** Moves the cursor past an entry, and returns its frame. */
  private take(entry: Entry): string {
    this.cursor = entry.seq;
    if (!this.wants(entry)) return "";
    return `${isStored[entry.type] ? `id: ${entry.seq}\n` : ""}data: ${entry.json}\n\n`;
  }

  private wants({ type }: Entry): boolean {
    return this.runner?.types.has(type) ?? true;
  }

  private async write(text: string): Promise<void> {
    if (text && !this.ended) this.response.write(text);
    while (!this.ended && this.response.writableNeedDrain) await this.sleep();
  }

  private sleep(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve;
    });
  }
}
