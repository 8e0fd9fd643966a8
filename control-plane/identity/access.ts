import { DrydockError } from "../../protocol/errors.ts";
import type { Access, RouteSpec } from "../../protocol/routes/spec.ts";
import { isChildOfJob } from "../children/family.ts";
import { noSuchSession, requireLease, type SessionRecord } from "../sessions/record.ts";
import type { Sql } from "../store/database.ts";
import { readProject } from "../team/projects.ts";
import { confineToRun } from "../workflows/scope.ts";
import type { Caller, UserCaller } from "./callers.ts";
import { maySee, requireRole } from "./rights.ts";

const callerKinds = {
  anyone: "anonymous",
  reader: "user",
  writer: "user",
  owner: "user",
  project_admin: "user",
  admin: "user",
  runner: "runner",
  job: "job",
} as const satisfies Record<Access, Caller["kind"]>;

/** The callers that can get through a route's `access`. */
export type CallerWith<Granted extends Access> = Extract<Caller, { kind: (typeof callerKinds)[Granted] }>;

/** What a route's path names. */
interface Target {
  session?: { id: string; read(): Promise<SessionRecord> };
  project?: string;
}

const forbidden = (message: string) => new DrydockError("forbidden", message);

/** The one place that decides who may call a route. */
export async function authorize(sql: Sql, caller: Caller, route: string, spec: RouteSpec, target: Target) {
  const access = spec.access.find((named) => callerKinds[named] === caller.kind);
  if (!access) {
    const needed = spec.access.join(" or ");
    throw forbidden(`A ${caller.kind}'s token does not open ${route}. Use a token with ${needed} access.`);
  }
  const reads = route.startsWith("GET ");
  if (caller.kind === "user") {
    if (caller.workflow) await confineToRun(sql, caller.workflow, route, target.session?.id);
    await authorizeUser(sql, caller, access, target);
    if (caller.readOnly && !reads && access !== "reader") {
      throw forbidden("This token is read-only. Use one that may write.");
    }
  } else if (caller.kind === "job") {
    const { session } = target;
    if (caller.claims.sub !== session?.id) {
      if (session && route.startsWith("GET /v1/sessions/") && (await isChildOfJob(sql, session.id, caller.claims)))
        return;
      throw forbidden("This job token is for another session. Use the one that came with this job.");
    }
    // A job's write is fenced in its own transaction. An upload is also fenced here, before it takes up space.
    if (reads || spec.body === "bytes") fence(caller, await session.read());
  }
}

async function authorizeUser(sql: Sql, user: UserCaller, access: Access, target: Target): Promise<void> {
  const session = await target.session?.read();
  if (session && !maySee(user, session)) throw noSuchSession(session.id);
  const project = session?.project ?? target.project;
  if (project) {
    requireRole(user, project, access === "project_admin" ? "admin" : access === "reader" ? "viewer" : "member");
    if (!session && user.admin) await readProject(sql, project);
  }
  if (access === "owner" && session && session.owner !== user.name) requireRole(user, session.project, "admin");
  if (!user.admin && (access === "admin" || (access === "project_admin" && !project))) {
    throw forbidden("This needs a server admin, with a token that is not confined to projects. Ask one.");
  }
}

/** Stops a job whose lease has ended. Other callers hold no lease. */
export function fence(caller: Caller, session: SessionRecord): void {
  if (caller.kind === "job") requireLease(session, caller.claims.epoch);
}
