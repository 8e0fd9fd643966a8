import type { Client } from "../../protocol/client.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { StoredEvent } from "../../protocol/events.ts";
import { portableLog } from "../../protocol/handoff.ts";
import { readLog } from "../../protocol/history.ts";
import { MiB, sizeLimits } from "../../protocol/limits.ts";
import { RunState } from "../../protocol/run.ts";
import type { Session } from "../../protocol/sessions.ts";
import { emptySummary, isActive, summarize } from "../../protocol/summary.ts";
import { advanceWorkspace, foldWorkspace } from "../../protocol/workspace-state.ts";
import { say } from "../output/print.ts";

/** A session's log as far as it has been read, and what a move needs to know of it. */
export class Source {
  readonly log: StoredEvent[] = [];
  readonly run = new RunState();
  /** Its last run was paused with work left, which goes on after the move. */
  isUnfinished = false;
  private summary = emptySummary;
  private readonly workspace = foldWorkspace([]);

  private constructor(
    readonly client: Client,
    readonly session: Session,
  ) {}

  static async read(client: Client, session: Session): Promise<Source> {
    const source = new Source(client, session);
    let length = 0;
    for await (const event of readLog(client, session.id, { through: session.last_seq })) {
      source.add(event);
      // The other side would refuse it too, but only once the run is paused and every file is copied.
      length += JSON.stringify(portableLog([event], "")[0])?.length ?? 0;
      if (length <= sizeLimits.logBytes) continue;
      throw new DrydockError(
        "too_large",
        `This session's log is over ${sizeLimits.logBytes / MiB} MiB, too long to move. Go on with it where it is, or start a new session from its files.`,
      );
    }
    return source;
  }

  get isActive(): boolean {
    return isActive(this.summary.status);
  }

  /** The digest that it ran in, then the name that was asked for. */
  get images(): string[] {
    const [created] = this.log;
    const pin = this.log.find((event) => event.type === "image_pinned");
    // The other side builds its own from the project's files.
    if (pin?.built) return [];
    if (pin) return [...new Set(pin.image === "default" ? [pin.digest] : [pin.digest, pin.image])];
    if (created?.type !== "session_created") return [];
    return created.image ? [created.image] : (created.earlier_images ?? []);
  }

  get model(): string | undefined {
    return this.log.findLast((event) => event.type === "run_started")?.model ?? this.run.settings?.model;
  }

  /** Resolves when no run is under way. A command that has started is left to end. */
  async pause(): Promise<void> {
    const { client } = this;
    const { id: session, workspace } = this.session;
    if (this.isActive) {
      say("Waiting for the step under way to end.");
      let isAsked = false;
      const ask = async () => {
        // A run that is paused sooner would leave the session without its files.
        if (isAsked || (workspace.kind === "tree" && this.workspace.awaitsSnapshot)) return;
        isAsked = true;
        await client.call("POST /v1/sessions/{session}/pause", { session });
      };
      await ask();
      const call = { session, query: { after: this.log.length } };
      for await (const event of client.follow("GET /v1/sessions/{session}/stream", call)) {
        if (event.seq !== undefined) this.add(event as StoredEvent);
        if (!this.isActive) break;
        if (event.type === "run_finished" && event.runs_again) isAsked = false;
        await ask();
      }
    }
    if (workspace.kind === "tree" && !this.workspace.snapshot) {
      throw new Error(`Session ${session} never got its files, so there is nothing to move. Start a new session.`);
    }
  }

  private add(event: StoredEvent): void {
    const { run } = this;
    if (event.type === "run_finished" && !run.isVisit) {
      this.isUnfinished = event.reason === "paused" || (event.status === "finished" && run.hasUnreadPrompt);
    }
    this.log.push(event);
    run.apply(event);
    this.summary = summarize(this.summary, event);
    advanceWorkspace(this.workspace, event);
  }
}
