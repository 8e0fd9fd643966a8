import type { Artifact } from "./artifacts.ts";
import { DrydockError } from "./errors.ts";
import type { EventOf, StreamEvent, ToolCall } from "./events.ts";
import { advanceWorkspace, foldWorkspace, lineage, type Version } from "./workspace-state.ts";

/** A point that a session can go back to. Step N is just after its Nth tool call; step 0 is the start. */
export interface Step {
  number: number;
  /** The place of the call's result in the log. */
  seq: number;
  call: ToolCall | null;
  version: Version;
  /** How many files the call changed. */
  files: number;
  /** Its changes were lost with a runner, so its files are those of the step before. */
  lost: boolean;
}

export type Rewind = Pick<EventOf<"rewound">, "version" | "step" | "redo">;

/** The fold of a session's steps, their names, and what undo and redo would do. */
export class Timeline {
  readonly workspace = foldWorkspace([]);
  private readonly start: Step = { number: 0, seq: 0, call: null, version: this.current, files: 0, lost: false };
  readonly steps = [this.start];
  readonly names = new Map<string, number>();
  /** The patch that a run ended with, from its snapshot to this version. */
  readonly patches = new Map<Version, Artifact>();

  /** Where the last rewind started. */
  rewoundFrom = this.current;

  private readonly calls = new Map<string, ToolCall>();
  private readonly stepOfCall = new Map<string, Step>();
  /** Where each checkpoint came from. */
  private readonly origins = new Map<Version, { step: number; run: number }>();
  /** Steps whose checkpoints are on their way, oldest first. */
  private unstored: Step[] = [];
  private runs = 0;
  private firstOfRun = 1;
  private undone: Version[] = [];

  get current(): Version {
    return this.workspace.current;
  }

  /** The newest step whose files are known. It lags behind only while a run is storing them. */
  get lastStored(): number {
    if (this.workspace.awaitsSnapshot && this.start.version.number === 0) return -1;
    return (this.unstored[0]?.number ?? this.steps.length) - 1;
  }

  /** The step that the files are at. */
  get position(): number {
    const last = this.steps.length - 1;
    const newest = (version?: Version) => version && lineage(version).findLast(({ checkpoint }) => checkpoint);
    return newest(this.steps[last]?.version) === newest(this.current) ? last : this.stepOf(this.current);
  }

  /** By number or by name. */
  find(step: string): Step {
    const found = this.steps[/^\d+$/.test(step) ? Number(step) : (this.names.get(step) ?? -1)];
    if (found) return found;
    throw new DrydockError(
      "invalid",
      `There is no step ${step}: this session has steps 0 to ${this.steps.length - 1}. List them, and their names, with \`agent checkpoints\`.`,
    );
  }

  /** With no step, it takes back the last prompt whose changes still stand. */
  undo(to?: string): Rewind {
    if (to !== undefined) {
      const { number, version } = this.find(to);
      if (version !== this.current) return { version: version.number, step: number, redo: false };
      throw new DrydockError("conflict", `The files are at step ${number} already. See \`agent checkpoints\`.`);
    }
    const line = lineage(this.current).filter(({ checkpoint }) => checkpoint);
    const runOf = (version?: Version) => version && this.origins.get(version)?.run;
    const before = line.find((version) => runOf(version) === runOf(line.at(-1)))?.parent;
    if (before) return { version: before.number, step: this.stepOf(before), redo: false };
    throw new DrydockError("conflict", "There is nothing to undo: the agent has no changes in this session.");
  }

  redo(): Rewind {
    const version = this.undone.at(-1);
    if (version) return { version: version.number, step: this.stepOf(version), redo: true };
    throw new DrydockError(
      "conflict",
      "There is nothing to redo since the last prompt. Go to any step with `agent undo --to STEP`.",
    );
  }

  apply(event: StreamEvent): void {
    const before = this.current;
    advanceWorkspace(this.workspace, event);
    switch (event.type) {
      case "prompt":
        this.undone = [];
        break;
      case "snapshot":
        if (before.number === 0) for (const step of this.steps) step.version = this.current;
        break;
      case "assistant_message":
        for (const call of event.tool_calls) this.calls.set(call.id, call);
        break;
      case "tool_result":
        this.addStep(event);
        break;
      case "checkpoint":
        this.addCheckpoint(event);
        break;
      case "rolled_back":
        for (const step of event.call_ids.flatMap((id) => this.stepOfCall.get(id) ?? [])) step.lost = true;
        this.unstored = [];
        break;
      case "step_named":
        this.names.set(event.name, event.step);
        break;
      case "rewound":
        this.rewoundFrom = before;
        if (event.redo) this.undone.pop();
        else this.undone.push(before);
        break;
      case "run_finished":
        for (const patch of event.artifacts) if (patch.kind === "patch") this.patches.set(this.current, patch);
        this.endRun();
        break;
      case "forked":
      case "imported":
        this.endRun();
        break;
    }
  }

  private addStep({ call_id, seq = 0, awaits_checkpoint }: EventOf<"tool_result"> & { seq?: number }): void {
    const call = this.calls.get(call_id) ?? null;
    const step = { number: this.steps.length, seq, call, version: this.current, files: 0, lost: false };
    this.steps.push(step);
    this.stepOfCall.set(call_id, step);
    if (awaits_checkpoint) this.unstored.push(step);
  }

  /** It is stored behind the log, so later steps may be there already. One with no call belongs to the run's last. */
  private addCheckpoint({ call_id, artifact, files }: EventOf<"checkpoint">): void {
    const number = (call_id === null ? undefined : this.stepOfCall.get(call_id)?.number) ?? this.steps.length - 1;
    this.unstored = this.unstored.filter((step) => step.number > number);
    if (!artifact) return;
    this.origins.set(this.current, { step: number, run: this.runs });
    for (const step of number >= this.firstOfRun ? this.steps.slice(number) : []) {
      step.version = this.current;
      if (step.number === number) step.files += files;
    }
  }

  private endRun(): void {
    this.runs += 1;
    this.firstOfRun = this.steps.length;
    this.unstored = [];
  }

  /** The last step whose changes the version holds. */
  private stepOf(version: Version): number {
    return lineage(version).reduce((step, earlier) => this.origins.get(earlier)?.step ?? step, 0);
  }
}
