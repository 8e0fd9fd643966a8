import { isEventType } from "../../protocol/storage.ts";
import { type Handlers, JsonStream } from "../api/handler.ts";
import { auditWrite } from "../audit/record.ts";
import { maySee, visibleTo } from "../identity/rights.ts";
import { cancelRun } from "../jobs/lifecycle.ts";
import type { Plane } from "../plane.ts";
import { traceSubmission } from "../tracing.ts";
import { answerApproval } from "./approvals.ts";
import { changeMode } from "./mode.ts";
import { describeSession, fromRow, noSuchSession } from "./record.ts";
import { addPrompt, startSession } from "./submit.ts";

export function sessionRoutes(plane: Plane) {
  const { database, sessions, feed } = plane;
  return {
    "POST /v1/sessions": ({ route, caller, header, body }) =>
      traceSubmission(route, header("traceparent"), (traceparent) =>
        startSession(plane, { caller, idempotencyKey: header("idempotency-key"), traceparent }, body),
      ),

    "POST /v1/sessions/{session}/prompts": ({ route, caller, header, params, body, session }) =>
      traceSubmission(route, header("traceparent"), async (traceparent) => {
        const by = { caller, idempotencyKey: header("idempotency-key"), traceparent };
        return addPrompt(plane, by, params.session, await plane.prompts.redact((await session()).project, body));
      }),

    async "GET /v1/sessions"({ caller, query: { limit, before, prefix, parent } }) {
      if (/[^a-z0-9]/.test(`${before ?? ""}${prefix ?? ""}${parent ?? ""}`)) return { sessions: [] };
      let list = database.sql.selectFrom("sessions").selectAll().where(visibleTo(caller));
      // Unlike LIKE, a range uses the key's index on both databases.
      if (prefix) list = list.where("id", ">=", prefix).where("id", "<", `${prefix}~`);
      if (parent) list = list.where("parent", "=", parent);
      else if (!prefix) list = list.where("parent", "is", null);
      if (before) {
        const last = await sessions.read(before);
        if (!maySee(caller, last)) throw noSuchSession(before);
        list = list.where((eb) => eb(eb.refTuple("created_at", "id"), "<", eb.tuple(last.created_at, before)));
      }
      const rows = await list.orderBy("created_at", "desc").orderBy("id", "desc").limit(limit).execute();
      return { sessions: rows.map((row) => describeSession(fromRow(row))) };
    },

    "GET /v1/sessions/{session}": async ({ session }) => describeSession(await session()),

    async "POST /v1/sessions/{session}/cancel"({ caller, params, body }) {
      await sessions.change(params.session, (draft) => {
        const { id, job, project } = draft.session;
        if (job) draft.writes.push(auditWrite(draft.tx, caller, "session.cancel", id, { project, ...body }));
        cancelRun(draft, caller.name, body.reason);
      });
      return {};
    },

    async "POST /v1/sessions/{session}/mode"({ caller, params, body }) {
      await sessions.change(params.session, (draft) => changeMode(plane, draft, caller, body.mode));
      return {};
    },

    "POST /v1/sessions/{session}/approvals/{approval}": ({ caller, params, body: { answer } }) =>
      sessions.change(params.session, (draft) => answerApproval(draft, params.approval, answer, caller)),

    async "GET /v1/sessions/{session}/events"({ session, query: { after, limit, types } }) {
      const { id, last_seq } = await session();
      const wanted = types?.split(",").filter(isEventType);
      return new JsonStream(eventList(sessions.texts(id, after, Math.min(last_seq, after + limit), wanted)));
    },

    "GET /v1/sessions/{session}/stream": ({ params, query, header }) =>
      feed.stream(params.session, header("last-event-id") ?? query.after),
  } satisfies Partial<Handlers>;
}

async function* eventList(pages: AsyncIterable<string>): AsyncGenerator<string> {
  yield '{"events":[';
  let separator = "";
  for await (const page of pages) {
    yield separator + page;
    separator = ",";
  }
  yield "]}";
}
