import type { Job, JobClaims } from "../../protocol/jobs.ts";
import { secretsOf } from "../../protocol/jobs.ts";
import { contextOf } from "../../protocol/models/facts.ts";
import { restrict } from "../../protocol/policy.ts";
import type { RunSettings } from "../../protocol/settings.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { startMeter } from "../budgets/admission.ts";
import { openLines, takeTurn } from "../budgets/turns.ts";
import { rootOf } from "../children/ties.ts";
import { offerModels, pricesFor } from "../models/offer.ts";
import type { Plane } from "../plane.ts";
import type { Draft } from "../sessions/draft.ts";
import { fromRow, workspaceOf } from "../sessions/record.ts";
import type { Database, Sql } from "../store/database.ts";
import { forSource, isForeign, projectPolicy, withTrusted } from "../team/policy.ts";
import { traceQueueWait } from "../tracing.ts";
import { abandonRun } from "./lifecycle.ts";
import { runsOn } from "./placement.ts";

export interface Claimant {
  id: string;
  name: string;
  labels: string[];
  /** The projects whose jobs it may take; null for all. */
  confinedTo: string[] | null;
}

type Claiming = Pick<Plane, "database" | "sessions" | "operators" | "tokens" | "leaseMs" | "metrics">;

/** `barred`: the runner is drained or its token was revoked, so there may be jobs for others like it. */
export type Claim = Job | "none" | "barred";

/** Leases the job whose turn it is, if any. Nothing is taken once `gone` is aborted. */
export async function claimJob(plane: Claiming, runner: Claimant, gone: AbortSignal): Promise<Claim> {
  const { database, sessions, tokens, leaseMs } = plane;
  const claimed = await sessions.transact(async (tx, open) => {
    const row = await leaseNext(database, tx, runner);
    if (typeof row === "string") return row;
    const job = await startRun(plane, open(fromRow(row)), runner);
    gone.throwIfAborted();
    return job;
  });
  if (claimed === "none" || claimed === "barred") return claimed;
  if (claimed === "abandoned") return claimJob(plane, runner, gone);

  const { job, claims, queuedAt } = claimed;
  plane.metrics.claimed(queuedAt);
  traceQueueWait(job.traceparent, job.session_id, job.epoch, queuedAt);
  return { ...job, token: await tokens.sign(claims), lease_ms: leaseMs };
}

async function leaseNext(database: Database, tx: Sql, runner: Claimant) {
  // One claim at a time, so that each counts the running jobs exactly.
  await database.excludeReplicas(tx);
  const queued = tx.selectFrom("sessions").select("id").where("job", "=", "queued").where(runsOn(runner.labels));
  const inService = tx.selectFrom("runners").select("id").where("id", "=", runner.id).where("drained", "=", 0);
  const lines = await openLines(tx);
  for (const { owner, project } of lines) {
    if (runner.confinedTo && !runner.confinedTo.includes(project)) continue;
    const oldest = queued.where("owner", "=", owner).where("project", "=", project).orderBy("queued_at").limit(1);
    const row = await tx
      .updateTable("sessions")
      .set((eb) => ({ job: "leased", epoch: eb("epoch", "+", 1), runner: runner.id, renewals: 0 }))
      .where("id", "=", database.locking(oldest, "skip"))
      .where((eb) => eb.exists(inService))
      .returningAll()
      .executeTakeFirst();
    if (row) return row;
  }
  return lines.length === 0 || (await inService.executeTakeFirst()) ? ("none" as const) : ("barred" as const);
}

async function startRun({ operators }: Claiming, draft: Draft, runner: Claimant) {
  const { tx, session } = draft;
  const { id, epoch, state } = session;
  // A child, or a job that was handed back, has an earlier place in the line than the start of its wait.
  const queuedAt = Math.max(session.queued_at, session.updated_at);
  const asked = await tx
    .selectFrom("jobs")
    .innerJoin("users", "users.name", "jobs.author")
    .innerJoin("projects", (join) => join.on("projects.name", "=", session.project))
    .selectAll("jobs")
    .select(["users.disabled", "projects.policy"])
    .where("session_id", "=", id)
    .executeTakeFirstOrThrow();
  // Their prompt was on its way in as they were disabled.
  if (asked.disabled) {
    abandonRun(draft, "cancelled", "cancelled", `${asked.author} was disabled.`);
    return "abandoned" as const;
  }
  const operator = operators.settingsOf(id, asked.sealed_operator);
  if (!operator) {
    const error = "This run's settings cannot be decrypted, because secrets.key has changed. Send the prompt again.";
    abandonRun(draft, "failed", "internal_error", error);
    return "abandoned" as const;
  }
  const grants = await tx
    .selectFrom("grants")
    .select("key")
    .where("project", "=", session.project)
    .where("owner", "=", session.owner)
    .execute();
  const projects = projectPolicy(operator.policy, asked.policy);
  const policy = await withTrusted(tx, projects, session.project, state.repository_config);
  const settings: RunSettings = JSON.parse(asked.settings);
  const restricted = restrict(policy, settings.restriction);
  const { model } = asked;
  const workspace = workspaceOf(session);
  draft.writes.push(takeTurn(tx, session.owner));
  state.batch = 0;
  state.connection = undefined;

  const job: Omit<Job, "token" | "lease_ms"> = {
    session_id: id,
    project: session.project,
    epoch,
    last_seq: draft.append({
      type: "run_started",
      runner: runner.name,
      epoch,
      model,
      context_tokens: contextOf(operator, model),
    }),
    model,
    endpoint: Object.entries(operator.providers).find(([name]) => model.startsWith(`${name}/`))?.[1] ?? null,
    models: offerModels(operator, model, operators.local),
    image: operator.image ?? null,
    policy: forSource(restricted, workspace),
    source_egress: isForeign(workspace) ? restricted.egress : undefined,
    trusted: policy !== projects,
    granted: [...grants.map((grant) => grant.key), ...(state.tie?.granted ?? [])],
    budgeted: await startMeter(draft, pricesFor(operator, model)),
    sandbox: operator.sandbox,
    ca: operator.ca,
    web_search: isForeign(workspace) ? undefined : operator.web_search,
    sleep_after_seconds: operator.sleep_after_seconds,
    volume_key: state.apart ? digestOf([session.source, rootOf(session)]) : session.source,
    traceparent: asked.traceparent,
  };
  const claims: JobClaims = {
    sub: id,
    root: session.root ?? undefined,
    epoch,
    image: state.summary.image_digest ?? session.image ?? job.image,
    policy: digestOf(job.policy),
    ...secretsOf(job),
  };
  return { job, claims, queuedAt };
}
