import type { Artifact } from "./artifacts.ts";
import type { EventBody, EventType } from "./events.ts";
import type { Snapshot } from "./workspace.ts";

/** One state that a session's files have been in. A rewind makes the versions a tree. */
export interface Version {
  /** Its place in `versions`. A fork keeps the numbers. */
  number: number;
  /** What the files were just before. Null for version 0, which has no files. */
  parent: Version | null;
  snapshot: Snapshot | null;
  /** What the agent changed since `parent`. Null where a snapshot replaced the files. */
  checkpoint: Artifact | null;
}

/** A session's files are the snapshot's tree with each checkpoint applied in turn. */
export interface WorkspaceState {
  /** Null for an `empty` source, and until the first one arrives. */
  snapshot: Snapshot | null;
  checkpoints: Artifact[];
  /** A prompt has promised a snapshot that has not come yet. */
  awaitsSnapshot: boolean;
  versions: Version[];
  current: Version;
}

export function foldWorkspace(events: Iterable<EventBody>): WorkspaceState {
  const current: Version = { number: 0, parent: null, snapshot: null, checkpoint: null };
  const state = { snapshot: null, checkpoints: [], awaitsSnapshot: false, versions: [current], current };
  for (const event of events) advanceWorkspace(state, event);
  return state;
}

/** All that `advanceWorkspace` reads, so that the rest of a long log need not be fetched. */
export const WORKSPACE_EVENTS: readonly EventType[] = [
  "prompt",
  "snapshot",
  "checkpoint",
  "rewound",
  "run_finished",
  "forked",
  "imported",
];

/** Updates `state` in place, so that a step costs the same however long the log is. */
export function advanceWorkspace(state: WorkspaceState, event: EventBody): void {
  switch (event.type) {
    case "prompt":
      state.awaitsSnapshot ||= event.awaits_snapshot;
      break;
    case "snapshot":
      state.snapshot = event.snapshot;
      state.checkpoints = [];
      state.awaitsSnapshot = false;
      addVersion(state, null);
      break;
    case "checkpoint":
      if (!event.artifact) break;
      state.checkpoints.push(event.artifact);
      addVersion(state, event.artifact);
      break;
    case "rewound":
      state.current = state.versions[event.version] ?? state.current;
      state.snapshot = state.current.snapshot;
      state.checkpoints = checkpointsOf(sinceSnapshot(state.current));
      break;
    case "run_finished":
    case "forked":
    case "imported":
      state.awaitsSnapshot = false;
      break;
  }
}

function addVersion(state: WorkspaceState, checkpoint: Artifact | null): void {
  state.current = { number: state.versions.length, parent: state.current, snapshot: state.snapshot, checkpoint };
  state.versions.push(state.current);
}

/** The versions that lead to this one, oldest first and ending with it. */
export function lineage(version: Version): Version[] {
  const line = [];
  for (let at: Version | null = version; at; at = at.parent) line.push(at);
  return line.reverse();
}

function sinceSnapshot(version: Version): Version[] {
  const line = lineage(version);
  return line.slice(line.findLastIndex(({ checkpoint }) => !checkpoint));
}

export const checkpointsOf = (versions: Version[]) => versions.flatMap(({ checkpoint }) => checkpoint ?? []);

/** The agent's changes to take back, newest first, and then those to make again. Snapshots are the user's, and stay. */
export function routeBetween(from: Version, to: Version): { back: Artifact[]; forward: Artifact[] } {
  const [left, entered] = [lineage(from), lineage(to)];
  const shared = left.findLastIndex((version, depth) => entered[depth] === version) + 1;
  return { back: checkpointsOf(left.slice(shared)).reverse(), forward: checkpointsOf(entered.slice(shared)) };
}
