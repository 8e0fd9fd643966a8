import { isDeepStrictEqual } from "node:util";
import { DrydockError } from "../../protocol/errors.ts";
import type { Handlers } from "../api/handler.ts";
import { storeArtifact } from "../artifacts/routes.ts";
import { auditWrite } from "../audit/record.ts";
import { cancelRun } from "../jobs/lifecycle.ts";
import type { Plane } from "../plane.ts";
import { completeImport, requireImporting, startImport } from "./import.ts";
import { requireHere } from "./whereabouts.ts";

export const handoffRoutes = (plane: Plane) =>
  ({
    async "POST /v1/sessions/{session}/pause"({ caller, params }) {
      await plane.sessions.change(params.session, (draft) => {
        const { id, job, project } = draft.session;
        if (job) draft.writes.push(auditWrite(draft.tx, caller, "session.pause", id, { project }));
        cancelRun(draft, caller.name, `${caller.name} paused the run, to move the session.`, true);
      });
      return {};
    },

    "POST /v1/imports": ({ caller, header, body }) =>
      startImport(plane, { caller, idempotencyKey: header("idempotency-key"), traceparent: null }, body),

    async "PUT /v1/imports/{session}/artifacts/{name}"({ session, params, query: { kind }, body }) {
      requireImporting(await session());
      return storeArtifact(plane, { ...params, kind }, body, requireImporting);
    },

    "PUT /v1/imports/{session}/log": async ({ caller, session, body }) =>
      completeImport(plane, caller, await session(), body.events),

    async "PUT /v1/sessions/{session}/destination"({ caller, params, body: { last_seq, to } }) {
      await plane.sessions.change(params.session, (draft) => {
        const { tx, session } = draft;
        if (isDeepStrictEqual(session.state.summary.moved_to, to)) return;
        requireHere(session);
        if (session.job !== null || session.last_seq !== last_seq) {
          throw new DrydockError("conflict", "The session changed while it was copied, so it stays here. Try again.");
        }
        draft.append({ type: "moved", to, author: caller.name });
        draft.writes.push(auditWrite(tx, caller, "session.move", session.id, { project: session.project, ...to }));
      });
      return {};
    },
  }) satisfies Partial<Handlers>;
