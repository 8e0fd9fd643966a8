import type { z } from "zod";
import { DrydockError } from "../../protocol/errors.ts";
import { firstRestriction } from "../../protocol/fork.ts";
import { priceOf } from "../../protocol/models/facts.ts";
import { type Restriction, restrict } from "../../protocol/policy.ts";
import type { NewPrompt } from "../../protocol/sessions.ts";
import { serialize, storableText } from "../../protocol/storage.ts";
import { auditWrite } from "../audit/record.ts";
import { admitPrompt } from "../budgets/admission.ts";
import { admitPlan } from "../children/plans.ts";
import { requireHere } from "../handoff/whereabouts.ts";
import type { UserCaller } from "../identity/callers.ts";
import { queueRun, wakeRun } from "../jobs/lifecycle.ts";
import type { Plane } from "../plane.ts";
import { admitPush } from "../repositories/access.ts";
import type { Draft } from "./draft.ts";
import { eventsOf } from "./log.ts";
import { requireMode } from "./mode.ts";
import { type SessionRecord, workspaceOf } from "./record.ts";

export type Prompt = z.output<typeof NewPrompt>;

export async function appendPrompt(
  { operators }: Plane,
  draft: Draft,
  by: { caller: UserCaller; traceparent: string | null },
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
  if ((is_command || sends_snapshot) && workspaceOf(session).kind === "none") {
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
  const prompts = eventsOf(tx, session.id).where("type", "in", ["prompt", "forked"]);
  const oldest = await prompts.orderBy("seq").limit(1).execute();
  const first = firstRestriction(oldest.map(({ json }) => JSON.parse(json)));
  return first ? restrict(own, first) : own;
}
