import { Approvals } from "../../protocol/approvals.ts";
import type { Artifact } from "../../protocol/artifacts.ts";
import { Assignments } from "../../protocol/children.ts";
import type { EventBody, EventType, StoredEvent } from "../../protocol/events.ts";
import { type Extensions, extensionsAfter } from "../../protocol/extensions.ts";
import { type ProjectSettings, type Vouched, vouchedAfter } from "../../protocol/project.ts";
import { RunState } from "../../protocol/run.ts";
import type { Grounding } from "../../protocol/workspace.ts";
import { advanceWorkspace, foldWorkspace } from "../../protocol/workspace-state.ts";
import type { SessionRecord } from "../sessions/record.ts";
import type { SessionStore } from "../sessions/store.ts";

const COPIED: EventType[] = ["image_pinned", "service_pinned", "grounded", "extension_files"];
const NEW_START: EventType[] = ["snapshot", "rewound", "run_finished", "forked", "imported"];
const READ: EventType[] = [
  ...COPIED,
  ...NEW_START,
  "session_created",
  "prompt",
  "mode_changed",
  "checkpoint",
  "approval_requested",
  "approval_resolved",
  "child_started",
];

/** The fold of what a child takes from its parent's log: the files, the images and the trust, but no conversation. */
export class Inheritance {
  readonly run = new RunState();
  readonly approvals = new Approvals();
  readonly assignments = new Assignments();
  /** What goes before the child's first prompt. */
  readonly opening: EventBody[] = [];
  project: ProjectSettings | undefined;
  vouched: Vouched = {};
  extensions: Extensions = {};
  grounding: Grounding | undefined;
  private readonly copied: EventBody[] = [];
  private readonly workspace = foldWorkspace([]);
  private checkpointsAtStart = 0;

  static async of(sessions: SessionStore, { id, last_seq }: SessionRecord): Promise<Inheritance> {
    const inheritance = new Inheritance();
    for await (const event of sessions.events(id, 0, last_seq, READ)) inheritance.apply(event);
    return inheritance;
  }

  /** They follow the child's first prompt. */
  events(from: "now" | "start"): EventBody[] {
    const { snapshot, checkpoints } = this.workspace;
    const checkpoint = (artifact: Artifact) => ({ type: "checkpoint", call_id: null, artifact, files: 0 }) as const;
    return [
      ...this.copied,
      ...(snapshot ? [{ type: "snapshot", snapshot } as const] : []),
      ...checkpoints.slice(0, from === "start" ? this.checkpointsAtStart : undefined).map(checkpoint),
    ];
  }

  private apply(event: StoredEvent): void {
    for (const fold of [this.run, this.approvals, this.assignments]) fold.apply(event);
    advanceWorkspace(this.workspace, event);
    this.vouched = vouchedAfter(this.vouched, event);
    this.extensions = extensionsAfter(this.extensions, event);
    if (NEW_START.includes(event.type)) this.checkpointsAtStart = this.workspace.checkpoints.length;
    if (COPIED.includes(event.type))
      this.copied.push(event.type === "grounded" ? { ...event, problems: undefined } : event);
    if (event.type === "session_created") this.opening.push(event);
    if (event.type !== "prompt") return;
    this.project = event.settings.project ?? this.project;
    this.grounding = event.grounding ?? this.grounding;
  }
}
