import type { z } from "zod";
import { checkGitRef, checkGitUrl } from "../../protocol/git-url.ts";
import type { NewSession } from "../../protocol/sessions.ts";
import type { WorkspaceSource } from "../../protocol/workspace.ts";
import type { UserCaller } from "../identity/callers.ts";
import { requireRole, usualProject } from "../identity/rights.ts";
import { requireRunnerWith } from "../jobs/placement.ts";
import { shelvesOf } from "../memory/shelves.ts";
import { recall } from "../memory/store.ts";
import type { Plane } from "../plane.ts";
import { bindingFor } from "../repositories/access.ts";
import type { Sql } from "../store/database.ts";
import { readProject } from "../team/projects.ts";
import { claimForRun } from "../workflows/scope.ts";
import { appendPrompt, type Prompt } from "./append-prompt.ts";
import { type Receipt, reserve } from "./idempotency.ts";
import { newRecord } from "./new-record.ts";
import { type SessionRecord, toRow } from "./record.ts";

export interface Submission {
  caller: UserCaller;
  idempotencyKey: string | undefined;
  traceparent: string | null;
  /** Runs in the transaction that stores a new session, before it does. If it throws, there is no session. */
  alongside?(tx: Sql, session: SessionRecord): Promise<void>;
}

/** Gives the project that a new session of this caller's goes in. */
export async function admitSession(
  plane: Plane,
  caller: UserCaller,
  asked: { project?: string; workspace: WorkspaceSource; runs_on?: string[] },
): Promise<string> {
  const { workspace } = asked;
  if (workspace.kind === "git") {
    checkGitUrl(workspace.url);
    if (workspace.ref) checkGitRef(workspace.ref);
  }
  const project = asked.project ?? usualProject(caller);
  requireRole(caller, project, "member");
  if (workspace.kind === "git") await bindingFor(plane.database.sql, project, workspace.url);
  await requireRunnerWith(plane.database.sql, asked.runs_on);
  return project;
}

export async function startSession(plane: Plane, by: Submission, asked: z.output<typeof NewSession>): Promise<Receipt> {
  const { workspace, image } = asked;
  const project = await admitSession(plane, by.caller, asked);
  const prompt = await plane.prompts.redact(project, asked.prompt);
  const session = newRecord(by.caller.name, project, { ...asked, prompt });
  return plane.sessions.transact(async (tx, open) => {
    const receipt = { session_id: session.id, seq: 2 };
    const earlier = await reserve(tx, by, [project, asked.shared, workspace, image, substanceOf(prompt)], receipt);
    if (earlier) return earlier;
    if (asked.inbox) session.state.inbox = {};
    await by.alongside?.(tx, session);
    const { policy } = await readProject(tx, project);
    await tx.insertInto("sessions").values(toRow(session)).execute();
    if (by.caller.workflow) await claimForRun(tx, by.caller.workflow, session.id, asked);
    const draft = open(session);
    const memories = await recall(tx, shelvesOf(session, plane.operators.local));
    draft.append({ type: "session_created", workspace, image, memories });
    await appendPrompt(plane, draft, by, policy, {
      ...prompt,
      sends_snapshot: prompt.sends_snapshot || workspace.kind === "tree",
    });
    return receipt;
  });
}

export function addPrompt(plane: Plane, by: Submission, id: string, prompt: Prompt): Promise<Receipt> {
  return plane.sessions.change(id, async (draft) => {
    const receipt = { session_id: id, seq: draft.session.last_seq + 1 };
    const earlier = await reserve(draft.tx, by, [id, substanceOf(prompt)], receipt);
    if (earlier) return earlier;
    const { project, owner } = draft.session;
    // Only they may send the snapshot that the run would wait for.
    if (prompt.sends_snapshot && owner !== by.caller.name) requireRole(by.caller, project, "admin");
    await appendPrompt(plane, draft, by, (await readProject(draft.tx, project)).policy, prompt);
    return receipt;
  });
}

/** A retry may bring a newer git state or key, and is still the same request. */
const substanceOf = ({ grounding: _grounding, operator: _operator, ...substance }: Prompt) => substance;
