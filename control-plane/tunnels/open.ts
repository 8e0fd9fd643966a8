import { DrydockError } from "../../protocol/errors.ts";
import type { EventOf } from "../../protocol/events.ts";
import type { OperatorSettings } from "../../protocol/operator.ts";
import { RunSettings } from "../../protocol/settings.ts";
import { serialize } from "../../protocol/storage.ts";
import type { TunnelTarget } from "../../protocol/tunnels.ts";
import { auditWrite } from "../audit/record.ts";
import { checkQueue } from "../budgets/admission.ts";
import { requireHere } from "../handoff/whereabouts.ts";
import type { UserCaller } from "../identity/callers.ts";
import { queueRun, wakeRun } from "../jobs/lifecycle.ts";
import type { Plane } from "../plane.ts";
import { requireFiles, withFirstRestriction } from "../sessions/append-prompt.ts";
import type { Draft } from "../sessions/draft.ts";
import { reserve } from "../sessions/idempotency.ts";
import { eventsOf } from "../sessions/log.ts";
import { workspaceOf } from "../sessions/record.ts";

interface Opening {
  session: string;
  tunnel: string;
  target: TunnelTarget;
  operator?: OperatorSettings;
}

export function openTunnel(plane: Plane, caller: UserCaller, { session: id, tunnel, target, operator }: Opening) {
  return plane.sessions.change(id, async (draft) => {
    const { tx, session } = draft;
    const receipt = { session_id: id, seq: session.last_seq + 1 };
    const earlier = await reserve(tx, { caller, idempotencyKey: tunnel }, [id, target], receipt);
    if (earlier) return earlier;
    requireHere(session);
    if (workspaceOf(session).kind === "none") {
      throw new DrydockError("invalid", "A chat has no sandbox. Name a session that works on files.");
    }
    const wakes = session.job === null;
    if (wakes) await queueVisit(plane, draft, caller, operator);
    else wakeRun(draft);
    const epoch = session.epoch + (session.job === "leased" ? 0 : 1);
    const seq = draft.append({ type: "tunnel_opened", tunnel, target, epoch, wakes, author: caller.name });
    const { project } = session;
    draft.writes.push(
      target.kind === "shell"
        ? auditWrite(tx, caller, "session.shell", id, { project, seq })
        : auditWrite(tx, caller, "session.forward", id, { project, seq, port: target.port }),
    );
    return receipt;
  });
}

/** A run with no prompt. It is bound by what restricted the last one. */
async function queueVisit({ operators }: Plane, draft: Draft, by: UserCaller, operator: OperatorSettings | undefined) {
  const { tx, session } = draft;
  requireFiles(session);
  await checkQueue(draft);
  const prompts = eventsOf(tx, session.id);
  const row = await prompts.where("type", "=", "prompt").orderBy("seq", "desc").limit(1).executeTakeFirst();
  const last = row && (JSON.parse(row.json) as EventOf<"prompt">).settings;
  const model = last?.model ?? (operator ?? operators.server).model;
  if (!model) throw new DrydockError("invalid", "This session has no model yet. Send it a prompt first.");
  const { restriction } = RunSettings.parse({ restriction: last?.restriction });
  await tx
    .insertInto("jobs")
    .values({
      session_id: session.id,
      author: by.name,
      model,
      settings: serialize(RunSettings.parse({ restriction: await withFirstRestriction(draft, restriction) })),
      sealed_operator: operator ? operators.seal(session.id, operator) : null,
      traceparent: null,
    })
    .execute();
  session.state.awaits_snapshot = false;
  queueRun(draft);
}
