import { posix } from "node:path";
import type { Job } from "../../protocol/jobs.ts";
import { restrict } from "../../protocol/policy.ts";
import { RunSettings } from "../../protocol/settings.ts";
import { runChat } from "../agent/chat.ts";
import { Compactor } from "../agent/context/compactor.ts";
import { checkLimits, limitTime } from "../agent/limits.ts";
import { endsRunAs, RunEnded } from "../agent/run-ended.ts";
import { resumesCall } from "../children/subagents.ts";
import type { JobServers } from "../mcp/job-servers.ts";
import { JobModels } from "../models/job-models.ts";
import { titling } from "../models/title.ts";
import { createProjectGate } from "../permissions/project-commands.ts";
import { servePlan } from "../plans/run.ts";
import { sandboxPaths } from "../toolbox/operation.ts";
import type { SaveArtifact } from "../tools/tool.ts";
import { Visits } from "../visits/visits.ts";
import { createApprover } from "./approver.ts";
import { Closing } from "./closing.ts";
import { answered, endingOf } from "./ending.ts";
import type { EngineWatch } from "./engine-watch.ts";
import { type Environment, openEnvironment } from "./environment.ts";
import { equipAgent } from "./job-agent.ts";
import { JobSecrets } from "./job-secrets.ts";
import { Journal } from "./journal.ts";
import type { Lease } from "./lease.ts";
import { fetchSource } from "./repository.ts";
import { artifactSaver } from "./save-artifact.ts";
import { sleepingAfter } from "./sleep.ts";
import type { Slot } from "./slots.ts";
import type { RunnerParts } from "./worker.ts";

/** The runner is stopping, and another will go on with the job. */
class HandedOver extends Error {}

/** The run has waited long for an approval, knowing the log up to `heard`. */
class FellAsleep extends HandedOver {
  constructor(readonly heard: number) {
    super();
  }
}

/** One runner's turn at a run, from the claim until the run ends or the job is handed over. */
export class JobRun {
  private readonly journal: Journal;
  private readonly saveArtifact: SaveArtifact;
  private readonly secrets: JobSecrets;
  private readonly stop = new AbortController();
  /** Aborted when the run must end now, whatever it is doing. */
  private readonly signal: AbortSignal;
  private readonly handover = new AbortController();
  private readonly closers: (() => unknown)[] = [];
  private readonly closing: Closing;
  private visits: Visits | undefined;
  private servers: JobServers | undefined;
  private stopClock = () => {};

  constructor(
    private readonly job: Job,
    private readonly lease: Lease,
    private readonly runner: RunnerParts,
    engine: EngineWatch,
    private readonly lendSlot: Slot["lend"],
  ) {
    this.secrets = new JobSecrets(job, runner.providers);
    this.journal = new Journal(job, lease, this.secrets);
    this.saveArtifact = artifactSaver(job.session_id, lease, this.secrets);
    this.closing = new Closing({ job, runner, lease, engine, journal: this.journal, saveArtifact: this.saveArtifact });
    this.signal = AbortSignal.any([this.stop.signal, lease.signal]);
  }

  /** Gives the job back at the next step boundary. A model request or a wait for approval is dropped at once. */
  handOver(): void {
    this.handover.abort(new HandedOver());
  }

  /** Gives the job back even in the middle of a tool call. */
  abandon(): void {
    this.stop.abort(new HandedOver());
  }

  async run(): Promise<void> {
    try {
      await this.journal.load();
      const outcome = await this.converse().then(answered, (error) => {
        // An abort surfaces as whatever error the interrupted library makes of it.
        if (this.signal.aborted) return this.signal.reason instanceof HandedOver ? null : endingOf(this.signal.reason);
        const { aborted, reason } = this.handover.signal;
        return reason instanceof HandedOver ? null : endingOf(aborted ? reason : error);
      });
      this.stop.abort();
      this.lease.signal.throwIfAborted();
      await this.servers?.close("reporting");
      const { reason } = this.handover.signal;
      if (outcome) await this.closing.finish(outcome);
      else await this.closing.release(reason instanceof FellAsleep ? { heard: reason.heard } : undefined);
    } finally {
      this.stop.abort();
      this.stopClock();
      void this.servers?.close("quietly");
      this.lease.end();
      await this.closing.environment?.catch(() => {});
      await Promise.all(this.closers.map((close) => close()));
    }
  }

  private get settings(): RunSettings {
    return this.journal.state.run.settings ?? RunSettings.parse({});
  }

  private async converse(): Promise<string> {
    const { journal, runner, lease, signal, saveArtifact } = this;
    let { job } = this;
    const { run, conversation, recovery, progress, source } = journal.state;
    const emit = journal.emit.bind(journal);
    const waiting = AbortSignal.any([signal, this.handover.signal]);
    const end = (ended: unknown) => this.stop.abort(ended);

    await this.secrets.lease(lease, waiting).catch(endsRunAs("secret_error"));
    for (const event of recovery.settle(conversation.openCalls, resumesCall(journal.state))) emit(event);
    this.startClock(Date.now() - (run.startedAt ?? Date.now()));
    const cancelled = (only?: "at once") =>
      journal
        .until(() => !(only && run.cancel?.pause) && run.cancel, signal)
        .then(({ pause, reason = "" }) => new RunEnded(pause ? "paused" : "cancelled", reason));
    // A run woken by a cancel still opens its workspace, to leave its patch. One that came since the claim stops it.
    const wokenByCancel = (run.cancel?.seq ?? Number.POSITIVE_INFINITY) <= job.last_seq;
    if (!wokenByCancel) {
      cancelled("at once").then(end, end);
      cancelled().then((ended) => this.handover.abort(ended), end);
    }

    const models = new JobModels({ job, client: lease.client, run, log: journal, endpoints: this.secrets.endpoints });
    const model = () =>
      new Compactor({ model: models.main(), summariser: () => models.small("summary"), work: journal.state, emit });
    const guards = [() => checkLimits(run, this.settings.limits), () => progress.check(emit)];
    if (job.models.small_model && !journal.state.depth)
      guards.push(titling({ small: () => models.small("title"), conversation, emit, signal: waiting }));
    const agent = { conversation, log: journal, guards, signal: waiting };
    // A missing endpoint is said before any sandbox starts, but a visit needs none.
    if (!run.isVisit && journal.state.repair?.settings.patch === undefined) models.main();
    if (source.kind === "none") return runChat({ ...agent, model: model() }, job.models.system_prompt);
    journal.until(() => run.sharingChangedAt > job.last_seq, signal).then(() => this.handOver(), end);
    await fetchSource({ job, runner, lease, journal, signal: waiting }).catch(endsRunAs("workspace_error"));
    const { restriction } = journal.state;
    if (restriction) job = { ...job, policy: restrict(job.policy, restriction) };

    const cwd = posix
      .join(sandboxPaths.workspace, source.kind === "tree" ? posix.join("/", source.subdirectory) : "")
      .replace(/\/$/, "");
    const sleep = () => void (this.visits?.isOpen || this.handover.abort(new FellAsleep(journal.heard)));
    const approve = sleepingAfter(job.sleep_after_seconds, createApprover(journal, job.granted), sleep);
    const onClose = (close: () => Promise<void>) => this.closers.push(close);
    const parts = {
      job,
      runner,
      lease,
      journal,
      secrets: this.secrets.credentials,
      approve,
      projectGate: createProjectGate({
        policy: job.policy.permissions,
        state: journal.state,
        local: runner.local,
        trusted: job.trusted,
        mode: () => this.settings.mode,
        approve,
        signal: waiting,
      }),
      saveArtifact,
      signal,
      onClose,
    };
    const environment = openEnvironment(parts);
    this.closing.environment = environment;
    // A handover drops a wait for approval of the project's commands, which is no failure.
    environment.catch((error) => end(this.handover.signal.reason ?? error));
    if (wokenByCancel) throw await environment.then(() => cancelled());

    const { talk, children, servers } = await equipAgent({
      ...parts,
      client: lease.client,
      secrets: this.secrets,
      mode: () => this.settings.mode,
      lendSlot: this.lendSlot,
      environment,
      cwd,
      agent,
      model,
      models,
      sleep,
    });
    this.servers = servers;
    this.closing.children = children;
    this.visits = new Visits({ job, lease, journal, environment, cwd, signal });
    return this.work(environment, this.visits, waiting, async () => {
      const { plans, repair } = journal.state;
      if (plans.request) return servePlan(children, plans.request);
      if (!repair) return talk();
      const { runRepair } = await import("../repair/repair.ts");
      return runRepair({ ...parts, signal: waiting, environment, children, cwd, talk });
    });
  }

  /** While a shell or a port is open, an answer ends its run but not the lease, and the next prompt finds the sandbox. */
  private async work(opening: Promise<Environment>, visits: Visits, waiting: AbortSignal, talk: () => Promise<string>) {
    const fixedByClaim = () => JSON.stringify([this.settings.model, this.settings.restriction]);
    const claimed = fixedByClaim();
    for (let hasPrompt = !this.journal.state.run.isVisit; ; hasPrompt = true) {
      const answer = hasPrompt ? await talk() : "";
      // An answer does not hide a sandbox that could not start.
      const environment = await opening;
      if (hasPrompt) {
        if (!visits.isOpen || waiting.aborted) return answer;
        await this.closing.hold(answer, environment);
        this.startClock(0);
      }
      if (!(await visits.stay(waiting))) return "";
      if (fixedByClaim() !== claimed) this.handOver();
      this.startClock(0);
    }
  }

  private startClock(elapsedMs: number): void {
    this.stopClock();
    this.stopClock = limitTime(elapsedMs, this.settings.limits, (ended) => this.stop.abort(ended));
  }
}
