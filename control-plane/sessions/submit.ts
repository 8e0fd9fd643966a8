import { randomInt } from "node:crypto";
import type { z } from "zod";
import { DrydockError } from "../../protocol/errors.ts";
import { firstRestriction } from "../../protocol/fork.ts";
import { checkGitRef, checkGitUrl } from "../../protocol/git-url.ts";
import { priceOf } from "../../protocol/models/facts.ts";
import { type Restriction, restrict } from "../../protocol/policy.ts";
import type { NewPrompt, NewSession, Submitted } from "../../protocol/sessions.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { serialize, storableText } from "../../protocol/storage.ts";
import { emptySummary } from "../../protocol/summary.ts";
import type { WorkspaceSource } from "../../protocol/workspace.ts";
import { auditWrite } from "../audit/record.ts";
import { admitPrompt } from "../budgets/admission.ts";
import { emptyTab } from "../budgets/tab.ts";
import { admitPlan } from "../children/plans.ts";
import { requireHere } from "../handoff/whereabouts.ts";
import type { UserCaller } from "../identity/callers.ts";
import { requireRole, usualProject } from "../identity/rights.ts";
import { queueRun, wakeRun } from "../jobs/lifecycle.ts";
import { packLabels, requireRunnerWith } from "../jobs/placement.ts";
import { shelvesOf } from "../memory/shelves.ts";
import { recall } from "../memory/store.ts";
import type { Plane } from "../plane.ts";
import { admitPush, bindingFor } from "../repositories/access.ts";
import type { Sql } from "../store/database.ts";
import { readProject } from "../team/projects.ts";
import { claimForRun } from "../workflows/scope.ts";
import type { Draft } from "./draft.ts";
import { requireMode } from "./mode.ts";
import { type SessionRecord, toRow, workspaceOf } from "./record.ts";
import { titleOf } from "./title.ts";

type Prompt = z.output<typeof NewPrompt>;
type Receipt = z.output<typeof Submitted>;

export interface Submission {
  caller: UserCaller;
  idempotencyKey: string | undefined;
  traceparent: string | null;
  /** Runs in the transaction that stores a new session, before it does. If it throws, there is no session. */
  alongside?(tx: Sql, session: SessionRecord): Promise<void>;
}

const ID_LETTERS = "abcdefghjkmnpqrstvwxyz0123456789";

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

async function appendPrompt(
  { operators }: Plane,
  draft: Draft,
  by: Submission,
  ownPolicy: string | null,
  prompt: Prompt,
): Promise<void> {
  const { tx, session } = draft;
  const { text, images, is_command, compacts, grounding, sends_snapshot } = prompt;
  const settings = withinStanding(prompt.settings, by.caller, session);
  const steers = session.job !== null;
  requireHere(session);
  if (settings.plan) admitPlan(session, prompt);
  if (steers && sends_snapshot) {
    throw new DrydockError(
      "conflict",
      "A run is under way, so its files cannot be replaced. Wait for it, or cancel it.",
    );
  }
  if (steers && (is_command || compacts)) {
    throw new DrydockError("conflict", "A run is under way, so the command cannot start. Wait for it, or cancel it.");
  }
  if ((is_command || sends_snapshot) && JSON.parse(session.workspace).kind === "none") {
    throw new DrydockError("invalid", "A chat has no sandbox. Start a new session to work on files or run commands.");
  }
  if (sends_snapshot && session.state.summary.forked_from) {
    throw new DrydockError("conflict", "A fork keeps its own files. Send the prompt without sends_snapshot.");
  }
  if (!steers && !sends_snapshot) requireFiles(session);
  const jobs = tx.selectFrom("jobs").select("sealed_operator").where("session_id", "=", session.id);
  const current = steers ? await jobs.executeTakeFirst() : undefined;
  const sealed = prompt.operator ? operators.seal(session.id, prompt.operator) : (current?.sealed_operator ?? null);
  const operator = prompt.operator ?? operators.settingsOf(session.id, sealed);

  const model = settings.model ?? operator?.model;
  if (!model)
    throw new DrydockError("invalid", "No model is chosen. Set AGENT_MODEL or pass --model, like openai/gpt-5.");
  requireMode(settings.mode, operator, ownPolicy);

  if (settings.push) await admitPush(tx, operators.local, session.project, workspaceOf(session), settings.push);
  await admitPrompt(draft, { model, price: operator && priceOf(operator, model), cap: settings.cap });

  const job = {
    author: by.caller.name,
    model: storableText(model),
    settings: serialize({ ...settings, restriction: await withFirstRestriction(draft, settings.restriction) }),
    sealed_operator: sealed,
    traceparent: by.traceparent,
  };
  await tx
    .insertInto("jobs")
    .values({ session_id: session.id, ...job })
    .onConflict((conflict) => conflict.column("session_id").doUpdateSet(job))
    .execute();
  const seq = draft.append({
    type: "prompt",
    text,
    images,
    is_command,
    compacts,
    author: by.caller.name,
    settings,
    grounding,
    awaits_snapshot: sends_snapshot,
  });
  const details = { project: session.project, seq, model, mode: settings.mode };
  draft.writes.push(auditWrite(tx, by.caller, "session.prompt", session.id, details));
  wakeRun(draft);
  if (steers) session.state.unread_prompt = seq;
  else {
    session.state.awaits_snapshot = sends_snapshot;
    queueRun(draft);
  }
}

/**
 * A runner's logins and local images are the operator's, so only a server admin can vouch for an image. Extensions
 * outlast their prompt, so anybody else's would replace the owner's guards, and run in the owner's later runs.
 */
const withinStanding = (
  { vouched, extensions, ...settings }: Prompt["settings"],
  { admin, name }: UserCaller,
  { owner }: SessionRecord,
) => ({
  ...settings,
  extensions: name === owner ? extensions : undefined,
  vouched: vouched && !admin ? { ...vouched, images: undefined } : vouched,
});

export function requireFiles({ state }: SessionRecord): void {
  if (!state.awaits_snapshot || state.snapshot) return;
  throw new DrydockError("conflict", "This session's run ended before its files arrived. Start a new session.");
}

/** A later prompt may come from another folder or person, without the config that came with the session's files. */
export async function withFirstRestriction({ tx, session, rows }: Draft, own: Restriction): Promise<Restriction> {
  if (rows.some(({ type }) => type === "session_created")) return own;
  const prompts = tx
    .selectFrom("events")
    .select("json")
    .where("session_id", "=", session.id)
    .where("type", "in", ["prompt", "forked"]);
  const oldest = await prompts.orderBy("seq").limit(1).execute();
  const first = firstRestriction(oldest.map(({ json }) => JSON.parse(json)));
  return first ? restrict(own, first) : own;
}

/** A retry may bring a newer git state or key, and is still the same request. */
const substanceOf = ({ grounding: _grounding, operator: _operator, ...substance }: Prompt) => substance;

/** Records the receipt under the idempotency key, or returns the one already there. A twin in flight is waited for. */
export async function reserve(tx: Sql, by: Submission, asked: unknown, receipt: Receipt): Promise<Receipt | undefined> {
  if (by.idempotencyKey === undefined) return undefined;
  const identity = { owner: by.caller.name, key: digestOf(by.idempotencyKey) };
  const request = digestOf(asked);
  const { numInsertedOrUpdatedRows } = await tx
    .insertInto("submissions")
    .values({ ...identity, request, ...receipt })
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  if (numInsertedOrUpdatedRows) return undefined;
  const earlier = await tx
    .selectFrom("submissions")
    .selectAll()
    .where((eb) => eb.and(identity))
    .executeTakeFirstOrThrow();
  if (earlier.request === request) return { session_id: earlier.session_id, seq: earlier.seq };
  throw new DrydockError("conflict", "This Idempotency-Key was used for a different request. Send a new key.");
}

type Opening = Omit<z.output<typeof NewSession>, "prompt"> & { prompt: Pick<Prompt, "text"> };

export function newRecord(
  owner: string,
  project: string,
  { workspace, image, prompt, shared, repository_config, runs_on }: Opening,
): SessionRecord {
  const id = Array.from({ length: 20 }, () => ID_LETTERS[randomInt(ID_LETTERS.length)]).join("");
  const now = Date.now();
  return {
    id,
    owner,
    project,
    shared: shared ? 1 : 0,
    title: titleOf(prompt.text),
    workspace: serialize(workspace),
    image: image ? storableText(image) : null,
    source: digestOf([project, owner, shared, workspace.kind, sourceOf(workspace) ?? id]),
    created_at: now,
    updated_at: now,
    last_seq: 0,
    job: null,
    epoch: 0,
    runner: null,
    queued_at: now,
    renewals: 0,
    unindexed_after: 0,
    runs_on: packLabels(runs_on),
    parent: null,
    root: null,
    open_children: 0,
    unrelayed_after: null,
    ...emptyTab,
    state: { summary: emptySummary, batch: 0, lost_leases: 0, awaits_snapshot: false, artifacts: 0, repository_config },
  };
}

function sourceOf(workspace: WorkspaceSource): unknown {
  if (workspace.kind === "tree") return workspace.key;
  return workspace.kind === "git"
    ? [workspace.url, workspace.ref, ...(workspace.foreign ? ["foreign"] : [])]
    : undefined;
}
