import type { Client } from "../../protocol/client.ts";
import { Dialogue } from "../../protocol/dialogue.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { EventOf, StreamEvent } from "../../protocol/events.ts";
import { readLog } from "../../protocol/history.ts";
import { OUTAGE_PATIENCE_MS } from "../../protocol/limits.ts";
import type { PermissionMode } from "../../protocol/policy.ts";
import type { NewPrompt, Session } from "../../protocol/sessions.ts";
import { isActive, type Summary, summarize } from "../../protocol/summary.ts";
import { loadConfig } from "../config/load.ts";
import { UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";
import { counted } from "../output/units.ts";
import { logToPull, pullInto } from "../remote/pull.ts";
import { locateTree } from "../tree/locate.ts";
import { Courier } from "./courier.ts";
import { describeDelivery } from "./report.ts";
import { isDelivered, requireSameTree } from "./same-tree.ts";
import { submit } from "./submit.ts";
import { type TaskOptions, treeFor } from "./task.ts";
import { upload } from "./upload.ts";

export type Ending = EventOf<"run_finished">;

interface Listener {
  /** `dialogue` has taken the event in. A replayed one is from before the thread was opened. */
  hear?(event: StreamEvent, isReplayed: boolean): void;
  /** What became of changes on their way to the directory, or why the session can no longer be followed. */
  tell(text: string): void;
}

/** An editor's hold on one session: it sends prompts, follows the log, and brings changes into the directory. */
export class Thread {
  readonly dialogue = new Dialogue();
  /** Absent until the first prompt. */
  session: Session | undefined;
  private summary: Summary | undefined;
  private courier: Courier | undefined;
  private uploaded: Promise<unknown> = Promise.resolve();
  private queue: Promise<unknown> = Promise.resolve();
  private following: Promise<void> | undefined;
  private heard = 0;
  private lastEnding: (Ending & { seq?: number }) | undefined;
  private readonly endings = new Set<() => void>();
  private readonly closed = new AbortController();

  constructor(
    readonly client: Client,
    private readonly options: TaskOptions,
    private readonly listener: Listener,
  ) {}

  get isActive(): boolean {
    return this.summary !== undefined && isActive(this.summary.status) && !this.dialogue.isHeld;
  }

  /** Whether its changes arrive in the directory by themselves. */
  get isDelivered(): boolean {
    return this.courier !== undefined;
  }

  /** Replays the log after `from`, delivers what was missed, and follows from there. */
  async open(session: Session, from = 0): Promise<void> {
    await this.attach(session);
    const range = { after: from, through: session.last_seq, signal: this.closed.signal };
    for await (const event of readLog(this.client, session.id, range)) this.take(event, true);
    this.heard = session.last_seq;
    this.courier?.deliver(session.last_seq, true);
    this.follow(session.id);
  }

  /** Starts the session or its next run, or steers the one under way. Gives the prompt's `seq`. */
  send(
    { text, ...extras }: Pick<NewPrompt, "text" | "images" | "compacts">,
    chosen: { mode: PermissionMode; model?: string | undefined },
  ): Promise<number> {
    return this.inTurn(async () => {
      const { client } = this;
      const model = this.options.model ?? (this.options.remote && chosen.model);
      const options = { ...this.options, mode: chosen.mode, model, session: this.session?.id, ask: true, auto: false };
      const [tree] = await Promise.all([treeFor(options), this.uploaded, this.courier?.settled]);
      const config = await loadConfig(agentHome(), tree?.root, options);
      const submission = await submit(text, { client, config, tree, options, extras });
      // A failure comes back as the run's own.
      this.uploaded = upload(client, submission, config).catch(() => {});
      const { sessionId: session, seq } = submission;
      if (!this.session) await this.attach(await client.call("GET /v1/sessions/{session}", { session }));
      this.follow(session);
      return seq;
    });
  }

  /** Waits for the end of the run that answers the prompt at `seq`, and for its changes. */
  async ended(seq: number): Promise<Ending> {
    for (;;) {
      const ending = this.lastEnding;
      if (ending && (ending.seq ?? 0) > seq) {
        await this.courier?.settled;
        return ending;
      }
      if (!this.following) throw new Error("The session can no longer be followed. Its run may still be going.");
      await new Promise<void>((resolve) => this.endings.add(resolve));
    }
  }

  /** Comes after any prompt that is still on its way. */
  cancel(): Promise<void> {
    return this.inTurn(async () => {
      const session = this.session?.id;
      if (session) await this.client.call("POST /v1/sessions/{session}/cancel", { session, body: {} });
    });
  }

  /** Of the run under way, if there is one. */
  setMode(mode: PermissionMode): Promise<void> {
    return this.inTurn(async () => {
      const session = this.session?.id;
      if (session) await this.client.call("POST /v1/sessions/{session}/mode", { session, body: { mode } });
    });
  }

  /** Merges the changes of a session that is not delivered into the directory, and says how that went. */
  pull(): Promise<string> {
    return this.inTurn(async () => {
      const { client } = this;
      if (!this.session) throw new UsageError("There is no session yet. Send a message first.");
      if (this.courier) return "This session's changes arrive in the directory by themselves.";
      const session = await client.call("GET /v1/sessions/{session}", { session: this.session.id });
      const [tree, log] = await Promise.all([locateTree(this.options.cwd ?? "."), logToPull(client, session)]);
      const { files, problem, ...delivered } = await pullInto({ client, home: agentHome(), session, tree }, log);
      const lines = [`Pulled changes to ${counted(files, "file")}.`, ...describeDelivery(delivered), problem];
      return lines.filter(Boolean).join("\n");
    });
  }

  /** A run under way goes on, and its changes arrive when the session is next opened. */
  async close(): Promise<void> {
    this.closed.abort();
    await this.queue;
    await Promise.all([this.uploaded, this.courier?.settled]);
  }

  private inTurn<Result>(action: () => Promise<Result>): Promise<Result> {
    const result = this.queue.then(action);
    this.queue = result.catch(() => {});
    return result;
  }

  private async attach(session: Session): Promise<void> {
    const { remote, cwd = "." } = this.options;
    const tree = isDelivered(session, remote) ? requireSameTree(session, await locateTree(cwd)) : undefined;
    this.courier = tree && new Courier({ client: this.client, session: session.id, tree }, this.listener.tell);
    this.session = session;
    this.summary = session;
  }

  private take(event: StreamEvent, isReplayed: boolean): void {
    this.heard = event.seq ?? this.heard;
    this.dialogue.apply(event);
    this.listener.hear?.(event, isReplayed);
  }

  /** Does nothing while it follows already. */
  private follow(session: string): void {
    const client = this.options.remote ? this.client.with({ patienceMs: OUTAGE_PATIENCE_MS }) : this.client;
    const wake = () => {
      for (const resolve of this.endings) resolve();
      this.endings.clear();
    };
    const read = async () => {
      const call = { session, query: { after: this.heard }, signal: this.closed.signal };
      for await (const event of client.follow("GET /v1/sessions/{session}/stream", call)) {
        this.summary &&= summarize(this.summary, event);
        this.take(event, false);
        this.courier?.hear(event);
        if (event.type !== "run_finished" || event.runs_again) continue;
        this.lastEnding = event;
        wake();
      }
    };
    this.following ??= read().catch((error) => {
      if (!this.closed.signal.aborted) this.listener.tell(messageOf(error));
      this.following = undefined;
      wake();
    });
  }
}
