import type { z } from "zod";
import { childLimits } from "../../protocol/children.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { JobClaims } from "../../protocol/jobs.ts";
import { priceOf } from "../../protocol/models/facts.ts";
import type { NewChild } from "../../protocol/routes/children.ts";
import type { RunSettings } from "../../protocol/settings.ts";
import { serialize, storableText } from "../../protocol/storage.ts";
import { noUsage } from "../../protocol/summary.ts";
import { admitPrompt } from "../budgets/admission.ts";
import { queueRun, wakeRun } from "../jobs/lifecycle.ts";
import { unpackLabels } from "../jobs/placement.ts";
import type { Plane } from "../plane.ts";
import type { Draft } from "../sessions/draft.ts";
import { eventsOf } from "../sessions/log.ts";
import { newRecord } from "../sessions/new-record.ts";
import { noSuchSession, requireLease, type SessionRecord, toRow, workspaceOf } from "../sessions/record.ts";
import { titleOf } from "../sessions/title.ts";
import type { Sql } from "../store/database.ts";
import { shareArtifacts } from "../timeline/fork.ts";
import { Inheritance } from "./inheritance.ts";
import { childSettings } from "./settings.ts";
import { rootOf, type Tie } from "./ties.ts";

type Asked = z.output<typeof NewChild>;

export const noSuchChild = (id: string) =>
  new DrydockError("not_found", `This session has no child ${id}. Use the id that its start gave.`);

/** Starts a child or prompts one again, and gives its id. The parent's log says so in the same commit. */
export async function assign(plane: Plane, { sub, epoch }: JobClaims, sent: Asked): Promise<string> {
  const { sessions } = plane;
  const seen = await sessions.read(sub);
  requireLease(seen, epoch);
  // The log is folded with no lock held. What it gains meanwhile is little, and is looked through below.
  const inheritance = await Inheritance.of(sessions, seen);
  const earlier = inheritance.assignments.all.get(storableText(sent.key));
  if (earlier) return earlier.child;
  const { text } = await plane.prompts.redact(seen.project, sent);
  const asked = { ...sent, text, key: storableText(sent.key), title: titleOf(sent.title ?? text) };

  return sessions.transact(async (tx, open) => {
    const locked = await sessions.lock(tx, asked.child ? [sub, asked.child] : [sub]);
    const parent = locked.find(({ id }) => id === sub);
    if (!parent) throw noSuchSession(sub);
    requireLease(parent, epoch);
    const since = eventsOf(tx, sub).where("seq", ">", seen.last_seq);
    for (const { json } of await since.where("type", "in", LATE).orderBy("seq").execute()) {
      for (const fold of [inheritance.assignments, inheritance.run]) fold.apply(JSON.parse(json));
    }
    const twin = inheritance.assignments.all.get(asked.key);
    if (twin) return twin.child;
    await admitChild(tx, parent, inheritance);

    const child = asked.child ? locked.find((each) => each.parent === sub) : newChild(parent, inheritance, asked);
    if (!child?.state.tie) throw noSuchChild(asked.child ?? "");
    if (!asked.child) await tx.insertInto("sessions").values(toRow(child)).execute();
    await prompt(plane, open(parent), open(child), child.state.tie, inheritance, asked);
    return child.id;
  });
}

const LATE = ["child_started", "prompt", "mode_changed"] as const;

async function admitChild(tx: Sql, parent: SessionRecord, { assignments }: Inheritance): Promise<void> {
  const { cancel, awaits_snapshot, tie } = parent.state;
  const refuse = (why: string) => {
    throw new DrydockError("conflict", why);
  };
  if (cancel) refuse("This run is being cancelled, so it can start no child.");
  if (awaits_snapshot) refuse("This session's files have not arrived yet. Start the child once they have.");
  if ((tie?.depth ?? 0) >= childLimits.depth) {
    refuse(`Children nest at most ${childLimits.depth} deep. Do this work yourself.`);
  }
  if (assignments.current.length >= childLimits.perRun) {
    refuse(`One run may give its children ${childLimits.perRun} prompts. Do the rest of the work yourself.`);
  }
  const active = tx.selectFrom("sessions").select("id").where("root", "=", rootOf(parent)).where("job", "is not", null);
  if ((await active.execute()).length >= childLimits.atOnce) {
    refuse(`${childLimits.atOnce} children are at work, which is the most at once. Wait for one to end.`);
  }
}

function newChild(parent: SessionRecord, { approvals }: Inheritance, asked: Asked & { title: string }): SessionRecord {
  const { repository_config, snapshot, apart, tie: above } = parent.state;
  const record = newRecord(parent.owner, parent.project, {
    workspace: workspaceOf(parent),
    image: parent.image ?? undefined,
    runs_on: unpackLabels(parent.runs_on),
    prompt: { text: asked.title },
    shared: Boolean(parent.shared),
    repository_config,
  });
  const tie: Tie = {
    depth: (above?.depth ?? 0) + 1,
    prompt_seq: 0,
    reported: { seq: 0, usage: noUsage, cost_micros: 0 },
    asked: [],
    granted: [...new Set([...(above?.granted ?? []), ...approvals.granted])],
    mode: asked.settings.mode,
  };
  // The same source gives it the parent's packs. Artifacts are named by epoch, so its count goes on from the parent's.
  const { id, source, epoch } = parent;
  return {
    ...record,
    parent: id,
    root: rootOf(parent),
    source,
    epoch,
    state: { ...record.state, snapshot, apart, tie, titled: true },
  };
}

/** What the child was first given, for a follow-up to keep. */
async function settingsOf({ tx, session }: Draft): Promise<Asked["settings"]> {
  const first = eventsOf(tx, session.id).where("seq", "=", 2);
  const { model, limits, agent, restriction }: RunSettings = JSON.parse(
    (await first.executeTakeFirstOrThrow()).json,
  ).settings;
  return { model, limits, agent, restriction, mode: session.state.tie?.mode };
}

async function prompt({ operators }: Plane, above: Draft, draft: Draft, tie: Tie, from: Inheritance, asked: Asked) {
  const { tx, session: child } = draft;
  const parent = above.session;
  const job = await tx.selectFrom("jobs").selectAll().where("session_id", "=", parent.id).executeTakeFirstOrThrow();
  // The job's row has every restriction in force, and the log has the newest mode.
  const own: RunSettings = JSON.parse(job.settings);
  const { project, vouched, extensions, grounding, run } = from;
  const settings = childSettings(
    { ...own, model: job.model, mode: run.settings?.mode ?? own.mode, project, vouched, extensions },
    asked.child ? await settingsOf(draft) : asked.settings,
  );
  const model = settings.model ?? job.model;
  const operator = operators.settingsOf(parent.id, job.sealed_operator);
  const row = {
    ...job,
    session_id: child.id,
    model: storableText(model),
    settings: serialize(settings),
    sealed_operator: job.sealed_operator && operator ? operators.seal(child.id, operator) : null,
  };
  await tx
    .insertInto("jobs")
    .values(row)
    .onConflict((conflict) => conflict.column("session_id").doUpdateSet(row))
    .execute();

  const event = { type: "prompt", text: asked.text, author: job.author, settings, awaits_snapshot: false } as const;
  if (asked.child) tie.prompt_seq = draft.append(event);
  else {
    const inherited = from.events(asked.from);
    await draft.appendLog([
      ...from.opening,
      { ...event, grounding },
      ...inherited,
      { type: "child_of", parent: parent.id, depth: tie.depth },
    ]);
    await shareArtifacts(draft, parent, inherited);
    tie.reported.seq = child.last_seq;
  }

  if (child.job === null) {
    queueRun(draft);
    // It takes its parent's place in the line, so parents that wait cannot pile up ahead of their children.
    child.queued_at = parent.queued_at;
  } else {
    wakeRun(draft);
    child.state.unread_prompt = tie.prompt_seq;
  }
  // Being queued already, it is not held to the quota on queued jobs, which its parent has passed.
  await admitPrompt(draft, { model, price: operator && priceOf(operator, model), cap: parent.state.meter?.cap });

  const { key, title = child.title } = asked;
  const { name: agent, read_only } = settings.agent ?? {};
  const seq = above.append({ type: "child_started", child: child.id, key, title, model, agent, read_only });
  if (tie.open_since === undefined) parent.open_children++;
  tie.open_since ??= seq;
}
