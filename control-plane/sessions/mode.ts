import { DrydockError } from "../../protocol/errors.ts";
import type { OperatorSettings } from "../../protocol/operator.ts";
import { PermissionMode } from "../../protocol/policy.ts";
import { auditWrite } from "../audit/record.ts";
import type { UserCaller } from "../identity/callers.ts";
import type { Plane } from "../plane.ts";
import { projectPolicy } from "../team/policy.ts";
import { readProject } from "../team/projects.ts";
import type { Draft } from "./draft.ts";

export function requireMode(mode: PermissionMode, operator: OperatorSettings | undefined, ownPolicy: string | null) {
  const widest = operator ? projectPolicy(operator.policy, ownPolicy).permissions.widest_mode : "read-only";
  if (PermissionMode.options.indexOf(mode) <= PermissionMode.options.indexOf(widest)) return;
  throw new DrydockError("forbidden", `The policy allows no mode wider than ${widest}. Use that in place of ${mode}.`);
}

/** Between runs there is nothing to change: the next prompt names its own mode. */
export async function changeMode({ operators }: Plane, draft: Draft, caller: UserCaller, mode: PermissionMode) {
  const { tx, session } = draft;
  const job = await tx
    .selectFrom("jobs")
    .select("sealed_operator")
    .where("session_id", "=", session.id)
    .executeTakeFirst();
  if (!job) return;
  const { policy } = await readProject(tx, session.project);
  requireMode(mode, operators.settingsOf(session.id, job.sealed_operator), policy);
  const seq = draft.append({ type: "mode_changed", mode, author: caller.name });
  draft.writes.push(auditWrite(tx, caller, "session.mode", session.id, { project: session.project, seq, mode }));
}
