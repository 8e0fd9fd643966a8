import { DrydockError } from "../../protocol/errors.ts";
import type { EventBody, StoredEvent } from "../../protocol/events.ts";
import { projectsOwn } from "../../protocol/extensions.ts";
import { artifactsIn, forkLog, packsIn } from "../../protocol/fork.ts";
import { MiB, sizeLimits } from "../../protocol/limits.ts";
import { Timeline } from "../../protocol/timeline.ts";
import { auditWrite } from "../audit/record.ts";
import { unpackLabels } from "../jobs/placement.ts";
import type { Plane } from "../plane.ts";
import { inBatches } from "../retention/batches.ts";
import type { Draft } from "../sessions/draft.ts";
import { reserve } from "../sessions/idempotency.ts";
import { sizeOf } from "../sessions/log-pages.ts";
import { newRecord } from "../sessions/new-record.ts";
import { noSuchSession, type SessionRecord, toRow, workspaceOf } from "../sessions/record.ts";
import type { Submission } from "../sessions/submit.ts";

/** The fork gets its own copy of the log and its own rows for the same blobs, so it outlives its parent. */
export async function forkSession(plane: Plane, by: Submission, parent: SessionRecord, at: string | undefined) {
  const log = await inheritedLog(plane, parent, at);
  const events = by.caller.name === parent.owner ? log : log.map(withoutPersonalExtensions);
  const asked = {
    workspace: workspaceOf(parent),
    image: parent.image ?? undefined,
    runs_on: unpackLabels(parent.runs_on),
    prompt: { text: parent.title },
    shared: false,
    repository_config: parent.state.repository_config,
  };
  // Artifacts are named by epoch, so the fork's count goes on from its parent's.
  const fork = { ...newRecord(by.caller.name, parent.project, asked), title: parent.title, epoch: parent.epoch };

  return plane.sessions.transact(async (tx, open) => {
    const receipt = { session_id: fork.id, seq: events.length };
    const earlier = await reserve(tx, by, ["fork", parent.id, at], receipt);
    if (earlier) return earlier;
    // While the parent is locked, nothing can delete it or its blobs.
    if ((await plane.sessions.lock(tx, [parent.id])).length === 0) throw noSuchSession(parent.id);
    await tx.insertInto("sessions").values(toRow(fork)).execute();
    const draft = open(fork);
    await draft.appendLog(events);
    draft.writes.push(auditWrite(tx, by.caller, "session.fork", fork.id, { project: fork.project, parent: parent.id }));
    await shareArtifacts(draft, parent, events);
    await sharePacks(draft, parent, events);
    return receipt;
  });
}

/** One person's hooks and servers must not run in another's session, with that person's sign-ins. */
const withoutPersonalExtensions = (event: EventBody): EventBody =>
  event.type === "prompt"
    ? { ...event, settings: { ...event.settings, extensions: projectsOwn(event.settings.extensions) } }
    : event;

async function inheritedLog({ database, sessions }: Plane, parent: SessionRecord, at: string | undefined) {
  const size = await sizeOf(database.sql.selectFrom("events").where("session_id", "=", parent.id));
  if (size !== null && size > sizeLimits.logBytes) {
    throw new DrydockError(
      "too_large",
      `This session's log is over ${sizeLimits.logBytes / MiB} MiB, too long to fork. Start a new session from \`agent diff --at STEP\`.`,
    );
  }
  const log: StoredEvent[] = [];
  for await (const event of sessions.events(parent.id, 0, parent.last_seq)) log.push(event);
  if (at === undefined && parent.job === null) return forkLog(parent.id, log, undefined);
  const timeline = new Timeline();
  for (const event of log) timeline.apply(event);
  const step = timeline.find(at ?? String(Math.max(timeline.lastStored, 0)));
  if (step.number <= timeline.lastStored) return forkLog(parent.id, log, step);
  throw new DrydockError("conflict", `The files of step ${step.number} are still being stored. Try again in a moment.`);
}

export async function shareArtifacts(
  { tx, session }: Draft,
  parent: SessionRecord,
  events: EventBody[],
): Promise<void> {
  const wanted = new Set(artifactsIn(events).map(({ name }) => name));
  const held = await tx.selectFrom("artifacts").selectAll().where("session_id", "=", parent.id).execute();
  const shared = held.filter(({ name }) => wanted.has(name)).map((row) => ({ ...row, session_id: session.id }));
  for await (const rows of inBatches(shared)) await tx.insertInto("artifacts").values(rows).execute();
  session.state.artifacts = parent.state.artifacts;
}

async function sharePacks({ tx, session }: Draft, parent: SessionRecord, events: EventBody[]): Promise<void> {
  const created_at = Date.now();
  for await (const names of inBatches(packsIn(events))) {
    const packs = tx.selectFrom("packs").selectAll().where("source", "=", parent.source);
    const held = await packs.where("sha256", "in", names).execute();
    if (held.length === 0) continue;
    await tx
      .insertInto("packs")
      .values(held.map((row) => ({ ...row, source: session.source, created_at })))
      .onConflict((conflict) => conflict.columns(["source", "sha256"]).doUpdateSet({ created_at }))
      .execute();
  }
}
