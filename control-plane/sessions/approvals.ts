import { APPROVAL_EVENTS, Approvals, grantKey } from "../../protocol/approvals.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { ApprovalAnswer, StoredEvent } from "../../protocol/events.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { auditWrite } from "../audit/record.ts";
import type { UserCaller } from "../identity/callers.ts";
import { wakeRun } from "../jobs/lifecycle.ts";
import type { Draft } from "./draft.ts";
import { eventsOf } from "./log.ts";

/** Returns the answer that stands, which is the first one given. */
export async function answerApproval(draft: Draft, id: string, answer: ApprovalAnswer, by: UserCaller) {
  const given = { answer, author: by.name };
  const { tx, session } = draft;
  const rows = await eventsOf(tx, session.id).where("type", "in", APPROVAL_EVENTS).orderBy("seq").execute();
  const approvals = new Approvals();
  for (const { json } of rows) {
    const event: StoredEvent = JSON.parse(json);
    if (event.type === "approval_resolved" && event.approval_id === id) {
      return { answer: event.answer, author: event.author };
    }
    approvals.apply(event);
  }
  const request = approvals.pending.get(id);
  if (!request)
    throw new DrydockError("not_found", "No such approval is waiting. Its connection or its run may have ended.");

  draft.append({ type: "approval_resolved", approval_id: id, ...given });
  wakeRun(draft);
  const { project } = session;
  const key = grantKey(request.subject);
  draft.writes.push(auditWrite(tx, by, "approval.answer", session.id, { project, approval: id, answer, subject: key }));
  if (answer === "always") {
    await tx
      .insertInto("grants")
      .values({ project, owner: by.name, id: digestOf([by.name, key]).slice(0, 16), key, created_at: Date.now() })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  return given;
}
