import { DrydockError } from "../../protocol/errors.ts";
import type { Session } from "../../protocol/sessions.ts";
import { serialize } from "../../protocol/storage.ts";
import type { Summary } from "../../protocol/summary.ts";
import type { WorkspaceSource } from "../../protocol/workspace.ts";
import type { Meter } from "../budgets/tab.ts";
import type { Tie } from "../children/ties.ts";
import type { Tables } from "../store/tables.ts";

/** What the rules need to know of a session without reading its log. No query filters on it. */
interface SessionState {
  summary: Summary;
  /** The last batch stored in this epoch. */
  batch: number;
  /** The last lease that its runner ended, kept so that the request can be repeated. A release has no batch. */
  ended?: { epoch: number; batch?: number; last_seq: number };
  /** The job stream that the runner opened last. */
  connection?: string;
  lost_leases: number;
  /** The model's replies since the last of them. */
  steps_since_loss?: number;
  /** The newest prompt that arrived during this run and that the model has not been shown. */
  unread_prompt?: number;
  cancel?: { seq: number; reason?: string; pause?: boolean };
  awaits_snapshot: boolean;
  /** The digest of the last snapshot taken. */
  snapshot?: string;
  artifacts: number;
  /** The digest of the repository's config, as the session's owner gave it. */
  repository_config?: string;
  /** It was shared or made private after it began, so it has no volume or cache in common with another session. */
  apart?: boolean;
  meter?: Meter;
  tie?: Tie;
  /** Its results and approvals go to its owner's inbox, under the name of the schedule that started it. */
  inbox?: { schedule?: string };
  /** A person or the small model has chosen the title. */
  titled?: boolean;
  /** It awaits the log of a session that is moving here. */
  importing?: boolean;
  /** The log that came, so that the request can be repeated. */
  imported?: { digest: string; seq: number };
}

export type Row = Tables["sessions"];
export type SessionRecord = Omit<Row, "state"> & { state: SessionState };

export const fromRow = (row: Row): SessionRecord => ({ ...row, state: JSON.parse(row.state) });
export const toRow = (session: SessionRecord): Row => ({ ...session, state: serialize(session.state) });

export const workspaceOf = (session: SessionRecord): WorkspaceSource => JSON.parse(session.workspace);

export function describeSession(session: SessionRecord): Session {
  const { id, title, owner, project, last_seq, created_at, updated_at, state } = session;
  const shared = Boolean(session.shared);
  return {
    id,
    title,
    owner,
    project,
    shared,
    ...state.summary,
    workspace: workspaceOf(session),
    last_seq,
    created_at,
    updated_at,
  };
}

export const noSuchSession = (id: string) =>
  new DrydockError("not_found", `There is no session ${id}. List them with \`agent sessions\`.`);

export const holdsLease = (session: Pick<Row, "job" | "epoch">, epoch: number) =>
  session.job === "leased" && session.epoch === epoch;

/** The fence: call it on the locked record before any write made for a runner. */
export function requireLease(session: SessionRecord, epoch: number): void {
  if (holdsLease(session, epoch)) return;
  throw new DrydockError("lease_lost", `Lease ${epoch} on session ${session.id} has ended. Stop working on this job.`);
}
