import type { Artifact } from "./artifacts.ts";
import type { EventBody } from "./events.ts";
import type { Snapshot } from "./workspace.ts";

/** A session's files are the snapshot's tree with each checkpoint applied in turn. */
export interface WorkspaceState {
  /** Null for an `empty` source, and until the first one arrives. */
  snapshot: Snapshot | null;
  checkpoints: Artifact[];
  /** A prompt has promised a snapshot that has not come yet. */
  awaitsSnapshot: boolean;
}

export function foldWorkspace(events: Iterable<EventBody>): WorkspaceState {
  const state: WorkspaceState = { snapshot: null, checkpoints: [], awaitsSnapshot: false };
  for (const event of events) advanceWorkspace(state, event);
  return state;
}

/** Updates `state` in place, so that an event costs the same however long the log is. */
export function advanceWorkspace(state: WorkspaceState, event: EventBody): void {
  switch (event.type) {
    case "prompt":
      state.awaitsSnapshot ||= event.awaits_snapshot;
      break;
    case "snapshot":
      state.snapshot = event.snapshot;
      state.checkpoints = [];
      state.awaitsSnapshot = false;
      break;
    case "checkpoint":
      if (event.artifact) state.checkpoints.push(event.artifact);
      break;
    case "run_finished":
      state.awaitsSnapshot = false;
      break;
  }
}
