import type { Updateable } from "kysely";
import type { z } from "zod";
import { DrydockError, errorKinds, messageOf } from "../../protocol/errors.ts";
import type { Extensions } from "../../protocol/extensions.ts";
import type { Policy } from "../../protocol/policy.ts";
import type { NewSession } from "../../protocol/sessions.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { storableText } from "../../protocol/storage.ts";
import type { Grounding, WorkspaceSource } from "../../protocol/workspace.ts";
import { callerNamed } from "../identity/callers.ts";
import { postSkip } from "../inbox/post.ts";
import { cancelRun } from "../jobs/lifecycle.ts";
import type { Plane } from "../plane.ts";
import { startSession } from "../sessions/submit.ts";
import type { Sql } from "../store/database.ts";
import type { Tables } from "../store/tables.ts";
import { nextTime } from "./timing.ts";

export type ScheduleRow = Tables["schedules"];
type Change = Updateable<ScheduleRow>;

/** How the local background process gets the user's folder, extensions and policy as they are when a schedule fires. */
export interface OwnFiles {
  read(
    workspace: WorkspaceSource,
    directory: string | null,
  ): Promise<{ workspace: WorkspaceSource; grounding?: Grounding; extensions: Extensions; policy: Policy }>;
  /** Safe to repeat. */
  send(session: string, extensions: Extensions | undefined, directory: string | null): Promise<void>;
}

/** The scope, among the stored secrets, of a local schedule's settings. They hold model keys. */
export const SCHEDULE_SETTINGS = ":schedules";
/** A run that is later than this counts as missed. */
const LATE_MS = 5 * 60_000;

/** False if the schedule has changed since it was read. Of replicas that read the same row, only one gets true. */
export async function advance(tx: Sql, { id, version }: ScheduleRow, change: Change): Promise<boolean> {
  const row = tx.updateTable("schedules").where((eb) => eb.and({ id, version }));
  const { numUpdatedRows } = await row.set({ ...change, version: version + 1 }).executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}

/** Starts the schedule's session as its owner, in the transaction that makes `change`. Says which. */
export async function startRun(plane: Plane, row: ScheduleRow, change: Change, idempotencyKey?: string) {
  const { sql } = plane.database;

  const caller = await callerNamed(sql, row.owner, `schedule:${row.id}`, JSON.parse(row.confined_to));
  const asked = await requestOf(plane, row);
  let started: string | undefined;
  const { session_id } = await startSession(
    plane,
    {
      caller,
      idempotencyKey,
      traceparent: null,
      async alongside(tx, session) {
        const fired = { ...change, last_at: Date.now(), last_session: session.id, last_problem: null };
        if (!(await advance(tx, row, fired))) throw new DrydockError("conflict", "The schedule has just changed.");
        await requireAtRest(tx, row.last_session);
        session.state.inbox = { schedule: row.name };
        started = session.id;
      },
    },
    asked,
  );
  if (started) sendFiles(plane, started, asked.prompt.settings.extensions, row.directory);
  return session_id;
}

async function requestOf({ ownFiles, secrets }: Plane, row: ScheduleRow): Promise<z.output<typeof NewSession>> {
  const asked: z.output<typeof NewSession> = JSON.parse(row.session);
  if (!ownFiles) return asked;
  const { workspace, grounding, extensions, policy } = await ownFiles
    .read(asked.workspace, row.directory)
    .catch((error) => {
      throw new DrydockError("invalid", messageOf(error));
    });
  const sealed = await secrets.readOwn(SCHEDULE_SETTINGS, row.id);
  const operator = sealed && { ...JSON.parse(sealed), policy };
  const settings = { ...asked.prompt.settings, extensions };
  return { ...asked, workspace, prompt: { ...asked.prompt, settings, grounding, operator } };
}

async function requireAtRest(tx: Sql, id: string | null): Promise<void> {
  const session = await tx.selectFrom("sessions").select("job").where("id", "=", id).executeTakeFirst();
  if (!session?.job) return;
  throw new DrydockError("conflict", `The run before, ${id}, has not ended. Answer its approvals, or cancel it.`);
}

/** If the files cannot be sent, the run is cancelled, or it would wait for them. */
export function sendFiles({ ownFiles, sessions, log }: Plane, ...files: Parameters<OwnFiles["send"]>): void {
  const [session] = files;
  ownFiles
    ?.send(...files)
    .catch((error) => sessions.change(session, (draft) => cancelRun(draft, draft.session.owner, messageOf(error))))
    .catch((error) => log.warn({ session, cause: messageOf(error) }, "a scheduled run got no files"));
}

/** However many times have passed, there is at most one run, and the next time is in the future. */
export async function fire(plane: Plane, row: ScheduleRow): Promise<void> {
  const now = Date.now();
  const due_at = await nextTime(JSON.parse(row.timing), row.created_at, now);
  const skip = (problem: string) =>
    plane.database.commit(async (tx) => {
      const text = storableText(problem);
      // A cause that lasts is told once, not at each of the schedule's times.
      const id = digestOf([row.id, row.last_session, text]);
      if (await advance(tx, row, { due_at, last_at: now, last_problem: text }))
        await postSkip(plane.database, tx, row, id, text);
      return { result: undefined, writes: [], news: [] };
    });

  const lately = await nextTime(JSON.parse(row.timing), row.created_at, Math.max(now - LATE_MS, row.created_at));
  const isOnTime = lately !== null && lately <= now;
  if (row.missed === "skip" && !isOnTime) return skip("Its time passed while Drydock was not running.");
  await startRun(plane, row, { due_at }).catch((error) => {
    // A database that is away, or a full disk, is no verdict on the run: it stays due.
    if (!(error instanceof DrydockError) || errorKinds[error.kind].status >= 500) throw error;
    return skip(error.message);
  });
}
