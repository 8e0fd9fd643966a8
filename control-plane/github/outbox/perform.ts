import { DrydockError, errorKinds, messageOf } from "../../../protocol/errors.ts";
import { DAY_MS } from "../../../protocol/limits.ts";
import { storableText } from "../../../protocol/storage.ts";
import { plan } from "../app/plan.ts";
import { announce, refuse, report } from "../app/report.ts";
import { start } from "../app/sessions.ts";
import { Obstacle } from "../offer.ts";
import type { Turn } from "./access.ts";
import { openOffered } from "./offered-patch.ts";
import { addWork, columnsOf, type NewWork, type Step, type Work } from "./work.ts";

const LONGEST_WAIT_SECONDS = 900;
/** With the waits between them, about a day. */
const MOST_FAILURES = 100;
/** GitHub redelivers a webhook for far less long. */
const KEPT_MS = 30 * DAY_MS;

type Advance = { next: Step; added?: NewWork[] };
type Retry = Pick<Work, "due_at" | "failures" | "error">;

const done: Step = { stage: "done" };

async function take(turn: Turn, step: Step): Promise<Advance> {
  switch (step.stage) {
    case "plan":
      return { next: done, added: await plan(turn, step.trigger) };
    case "start":
      return { next: { stage: "announce", task: step.task, session: await start(turn, step.request) } };
    case "announce":
      await announce(turn, step.task, step.session);
      return { next: { ...step, stage: "report" } };
    case "report":
      await report(turn, step.task, step.session);
      return { next: done };
    case "refuse":
      await refuse(turn, step.audience, step.reason);
      return { next: done };
    case "offer":
      return { next: { stage: "done", result: await openOffered(turn, step.offer) } };
    case "done":
      return { next: step };
  }
}

/** What follows a step that cannot succeed, so that whoever waits for it is told. */
function afterFailure(step: Step, reason: string): Step {
  if (step.stage === "start" || step.stage === "report") return { stage: "refuse", audience: step.task, reason };
  if (step.stage === "announce") return { ...step, stage: "report" };
  return step.stage === "offer" ? { stage: "done", result: { status: "failed", note: reason } } : done;
}

/** What has no kind, such as a lost connection to the database, may pass too. */
const mayPass = (error: unknown) =>
  error instanceof DrydockError ? errorKinds[error.kind].retry : !(error instanceof Obstacle);

function afterError({ plane, work: { url, failures }, hold }: Turn, step: Step, cause: unknown): Advance | Retry {
  hold.check();
  const error = storableText(messageOf(cause));
  plane.log.warn({ repository: url, stage: step.stage, cause: error }, "a step for GitHub failed");
  if (!mayPass(cause) || failures >= MOST_FAILURES) return { next: afterFailure(step, error) };
  const asked = cause instanceof DrydockError ? cause.retryAfterSeconds : undefined;
  const seconds = asked ?? Math.min(2 ** failures, LONGEST_WAIT_SECONDS);
  return { due_at: Date.now() + seconds * 1000, failures: failures + 1, error };
}

/** Takes one step, and stores what follows from it in one transaction. */
export async function perform(turn: Turn): Promise<void> {
  const { plane, work, hold } = turn;
  const { database } = plane;
  const { id, project, url, created_at } = work;
  const step: Step = JSON.parse(work.step);
  const outcome = await take(turn, step).catch((cause) => afterError(turn, step, cause));

  await database.sql.transaction().execute(async (tx) => {
    await hold.fence(tx);
    // A session's deletion may have replaced the step meanwhile.
    const row = tx.updateTable("github_work").where("id", "=", id).where("stage", "=", step.stage);
    if (!("next" in outcome)) return void (await row.set(outcome).execute());
    const { next, added = [] } = outcome;
    await row.set({ ...columnsOf(next), ...("session" in next && { session_id: next.session }) }).execute();
    for (const more of added) await addWork(tx, { ...more, project, url, created_at });
    if (step.stage === "offer") await database.announce(tx, `pull request ${step.offer.session}`);
    if (step.stage !== "plan") return;
    const old = tx.deleteFrom("github_work").where("session_id", "is", null);
    await old.where("created_at", "<", Date.now() - KEPT_MS).execute();
  });
}
