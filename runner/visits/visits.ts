import { EventEmitter, once } from "node:events";
import { messageOf } from "../../protocol/errors.ts";
import type { EventOf } from "../../protocol/events.ts";
import type { Job } from "../../protocol/jobs.ts";
import { endsRunAs } from "../agent/run-ended.ts";
import type { Environment } from "../jobs/environment.ts";
import type { Journal } from "../jobs/journal.ts";
import type { Lease } from "../jobs/lease.ts";
import { judgeCall } from "../permissions/judge.ts";
import { serveTunnel } from "./tunnel.ts";

type Opened = EventOf<"tunnel_opened">;

interface VisitParts {
  job: Job;
  lease: Lease;
  journal: Journal;
  environment: Promise<Environment>;
  cwd: string;
  signal: AbortSignal;
}

const MOST_TUNNELS = 16;
const MOST_CONNECTIONS = 128;
/** How long after a terminal prints something its changes are captured. */
const CAPTURE_DELAY_MS = 2000;
const NAMED_FILES = 50;

/** The shells and forwarded ports of one job. While the model has nothing to do, they are what keeps its sandbox. */
export class Visits {
  private readonly served = new Set<string>();
  private readonly connections = { room: MOST_CONNECTIONS };
  private readonly changes = new EventEmitter();
  /** The files that the model has been told of since it last worked. */
  private readonly told = new Set<string>();
  private captureTimer: NodeJS.Timeout | undefined;
  private serving = 0;
  private isStaying = false;

  constructor(private readonly parts: VisitParts) {
    this.admitAll().catch(() => clearTimeout(this.captureTimer));
  }

  get isOpen(): boolean {
    return this.open.length > 0;
  }

  /** Keeps the sandbox with no model call. True if a prompt has come, false if everybody has left. */
  async stay(signal: AbortSignal): Promise<boolean> {
    const { journal } = this.parts;
    const left = new AbortController();
    const either = AbortSignal.any([signal, left.signal]);
    const prompted = journal.until(() => !journal.state.run.isVisit, either);
    const emptied = async () => {
      while (this.isOpen) await once(this.changes, "closed", { signal: either });
    };
    this.told.clear();
    this.isStaying = true;
    try {
      await Promise.race([prompted, emptied()]);
    } finally {
      this.isStaying = false;
      left.abort();
      await this.capture().catch(endsRunAs("workspace_error"));
    }
    return !journal.state.run.isVisit;
  }

  /** Those of an earlier lease went with its sandbox. */
  private get open(): Opened[] {
    const { job, journal } = this.parts;
    return [...journal.state.run.tunnels.values()].filter(({ epoch }) => epoch === job.epoch);
  }

  private async admitAll(): Promise<never> {
    const { journal, signal } = this.parts;
    for (;;) {
      const opened = await journal.until(() => this.open.find(({ tunnel }) => !this.served.has(tunnel)), signal);
      this.served.add(opened.tunnel);
      this.serve(opened)
        .then(() => undefined, messageOf)
        .then((error) => this.close(opened, error));
    }
  }

  private async serve(opened: Opened): Promise<void> {
    const { job, lease, journal, environment, cwd, signal } = this.parts;
    if (journal.state.run.sharingChangedAt > job.last_seq) {
      throw new Error("The session's sharing has changed, so it is moving to a new sandbox. Try again in a moment.");
    }
    const { sandbox } = await environment;
    if (opened.target.kind === "shell") {
      const call = { tool: "bash", effect: "execute", subject: { command: "sh" }, cwd } as const;
      const { verdict, reason } = await judgeCall(call, { policy: job.policy.permissions, mode: "auto" });
      if (verdict === "deny") throw new Error(`The policy allows no shell here: ${reason}`);
    }
    signal.throwIfAborted();
    if (this.serving === MOST_TUNNELS) {
      throw new Error(`This session has ${MOST_TUNNELS} shells and forwards open. Close one first.`);
    }
    const tell = (text: string) => {
      const isWorking = !journal.state.run.isVisit && journal.state.conversation.answer === undefined;
      if (opened.target.kind === "shell" && isWorking) journal.emit({ type: "notice", text });
    };
    tell(`${opened.author} has opened a shell in this sandbox, and may change files or start processes at any time.`);
    this.serving++;
    const { connections } = this;
    const onActivity = () => this.captureSoon();
    await serveTunnel(opened, { session: job.session_id, lease, sandbox, cwd, signal, connections, onActivity });
    this.serving--;
    if (!signal.aborted) tell(`${opened.author} has left the shell. Read files again before you rely on them.`);
  }

  private async close({ tunnel }: Opened, error: string | undefined): Promise<void> {
    const { journal, signal } = this.parts;
    // A failure that lasts ends the run when `stay` meets it.
    if (this.isStaying && this.open.length > 1) await this.capture().catch(() => {});
    if (signal.aborted) return;
    const ends_run = journal.state.run.isVisit && this.open.length === 1;
    journal.emit({ type: "tunnel_closed", tunnel, error, ends_run });
    this.changes.emit("closed");
  }

  /** While the model works, its own checkpoints take in the user's changes. */
  private captureSoon(): void {
    this.captureTimer ??= setTimeout(() => {
      this.captureTimer = undefined;
      if (this.isStaying) this.capture().catch(() => {});
    }, CAPTURE_DELAY_MS);
  }

  private async capture(): Promise<void> {
    const { journal, environment } = this.parts;
    const { workspace } = await environment;
    const fresh = (await workspace.captureIfChanged()).filter((path) => !this.told.has(path));
    for (const path of fresh) this.told.add(path);
    if (fresh.length > 0) {
      const more = fresh.length > NAMED_FILES ? ` and ${fresh.length - NAMED_FILES} more` : "";
      const names = `${JSON.stringify(fresh.slice(0, NAMED_FILES))}${more}`;
      const text = `The user changed these files in the sandbox: ${names}. Read them again before you rely on them.`;
      journal.emit({ type: "notice", text });
    }
    await workspace.stored();
  }
}
