import { DrydockError } from "../../protocol/errors.ts";
import type { Access, RouteSpec } from "../../protocol/routes/spec.ts";
import { requireLease, type SessionRecord } from "../sessions/record.ts";
import type { Caller } from "./callers.ts";

const callerKinds = {
  anyone: "anonymous",
  reader: "user",
  writer: "user",
  admin: "user",
  runner: "runner",
  job: "job",
} as const satisfies Record<Access, Caller["kind"]>;

/** The callers that can get through a route's `access`. */
export type CallerWith<Granted extends Access> = Extract<Caller, { kind: (typeof callerKinds)[Granted] }>;

export interface Target {
  id: string;
  read(): Promise<SessionRecord>;
}

/** The one place that decides who may call a route. `session` is the one in its path, if any. */
export async function authorize(caller: Caller, route: string, spec: RouteSpec, session?: Target): Promise<void> {
  if (!spec.access.some((access) => callerKinds[access] === caller.kind)) {
    const needed = spec.access.join(" or ");
    throw new DrydockError(
      "forbidden",
      `A ${caller.kind}'s token does not open ${route}. Use a token with ${needed} access.`,
    );
  }
  if (caller.kind === "job" && caller.claims.sub !== session?.id) {
    throw new DrydockError("forbidden", "This job token is for another session. Use the one that came with this job.");
  }
  // A job's write is fenced in its own transaction. An upload is also fenced here, before it takes up space.
  const fencedLater = caller.kind === "job" && !route.startsWith("GET ") && spec.body !== "bytes";
  if (session && !fencedLater) fence(caller, await session.read());
}

/** Stops a job whose lease has ended. Other callers hold no lease. */
export function fence(caller: Caller, session: SessionRecord): void {
  if (caller.kind === "job") requireLease(session, caller.claims.epoch);
}
