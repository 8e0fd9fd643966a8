import type { z } from "zod";
import { DrydockError } from "../../protocol/errors.ts";
import type { EventBody, StoredEvent } from "../../protocol/events.ts";
import { artifactsIn, packsIn, renumbered } from "../../protocol/fork.ts";
import { portableLog } from "../../protocol/handoff.ts";
import type { OperatorSettings } from "../../protocol/operator.ts";
import { PermissionMode } from "../../protocol/policy.ts";
import type { NewImport } from "../../protocol/routes/handoff.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { auditWrite } from "../audit/record.ts";
import type { UserCaller } from "../identity/callers.ts";
import type { Plane } from "../plane.ts";
import type { Draft } from "../sessions/draft.ts";
import { reserve } from "../sessions/idempotency.ts";
import { newRecord } from "../sessions/new-record.ts";
import { type SessionRecord, toRow } from "../sessions/record.ts";
import { admitSession, type Submission } from "../sessions/submit.ts";
import { projectPolicy } from "../team/policy.ts";
import { readProject } from "../team/projects.ts";

export function requireImporting({ id, state }: SessionRecord): void {
  if (state.importing) return;
  throw new DrydockError("conflict", `Session ${id} awaits no import. Start one with POST /v1/imports.`);
}

/** The same provider's name may lead to other models here, so only one that the operator has named counts as present. */
function modelFor(wanted: string | undefined, { model, prices, context_tokens }: OperatorSettings) {
  return wanted && (!model || wanted in prices || wanted in context_tokens) ? wanted : model;
}

export async function startImport(plane: Plane, by: Submission, asked: z.output<typeof NewImport>) {
  const { workspace, images, title } = asked;
  const operator = (plane.operators.local && asked.operator) || plane.operators.server;
  const project = await admitSession(plane, by.caller, asked);
  const prompt = await plane.prompts.redact(project, { text: title });
  const session = newRecord(by.caller.name, project, { ...asked, prompt });
  session.state.importing = true;
  // So it is listed, if the rest never comes.
  session.state.summary = { ...session.state.summary, status: "failed" };

  return plane.sessions.transact(async (tx, open) => {
    const { widest_mode } = projectPolicy(operator.policy, (await readProject(tx, project)).policy).permissions;
    const mode = PermissionMode.options.find((each) => each === asked.mode || each === widest_mode) ?? widest_mode;
    const offer = { model: modelFor(asked.model, operator), mode };
    const earlier = await reserve(tx, by, ["import", project, workspace, title], { session_id: session.id, seq: 1 });
    if (earlier) return { session_id: earlier.session_id, ...offer };
    await tx.insertInto("sessions").values(toRow(session)).execute();
    open(session).append({ type: "session_created", workspace, earlier_images: images });
    await auditWrite(tx, by.caller, "session.import", session.id, { project }).execute();
    return { session_id: session.id, ...offer };
  });
}

export async function completeImport(plane: Plane, by: UserCaller, seen: SessionRecord, sent: StoredEvent[]) {
  const digest = digestOf(sent);
  if (seen.state.imported?.digest !== digest) requireImporting(seen);
  const events: EventBody[] = [];
  for (const event of renumbered(portableLog(sent, by.name), 2)) {
    events.push(event.type === "prompt" ? await plane.prompts.redact(seen.project, event) : event);
  }
  return plane.sessions.change(seen.id, async (draft) => {
    const { session } = draft;
    const { state } = session;
    if (state.imported?.digest !== digest) {
      requireImporting(session);
      await requireUploads(draft, events);
      await draft.appendLog([...events, { type: "imported", author: by.name }]);
      state.importing = undefined;
      const last = events.findLast((event) => event.type === "snapshot");
      state.snapshot = last && digestOf(last.snapshot);
      state.imported = { digest, seq: session.last_seq };
      // A runner names artifacts by its epoch, so the count goes on from where the session was.
      const epochs = artifactsIn(events).map(({ name }) => Number(/^[a-z]+-(\d{1,6})[-.]/.exec(name)?.[1] ?? 0));
      session.epoch = epochs.reduce((most, epoch) => Math.max(most, epoch), 0);
    }
    return { session_id: session.id, seq: state.imported.seq };
  });
}

async function requireUploads({ tx, session }: Draft, events: EventBody[]): Promise<void> {
  const artifacts = await tx.selectFrom("artifacts").selectAll().where("session_id", "=", session.id).execute();
  const packs = await tx.selectFrom("packs").select("sha256").where("source", "=", session.source).execute();
  const held = new Set([...artifacts.map(identify), ...packs.map(({ sha256 }) => `pack ${sha256}`)]);
  const named = [...artifactsIn(events).map(identify), ...packsIn(events).map((pack) => `pack ${pack}`)];
  const missing = named.find((file) => !held.has(file));
  if (missing) throw new DrydockError("invalid", `The log names the ${missing}, which is not here. Upload it first.`);
}

const identify = ({ kind, name, size, sha256 }: { kind: string; name: string; size: number; sha256: string }) =>
  `${kind} ${name} (${size} bytes, ${sha256})`;
