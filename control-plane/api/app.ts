import type { RequestListener, ServerResponse } from "node:http";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type Context, Hono } from "hono";
import { DrydockError, errorKinds, messageOf } from "../../protocol/errors.ts";
import type { RouteSpec } from "../../protocol/routes/spec.ts";
import { type RouteName, routes } from "../../protocol/routes.ts";
import { PROTOCOL_HEADER, PROTOCOL_VERSION } from "../../protocol/version.ts";
import { authorize } from "../identity/access.ts";
import type { Caller } from "../identity/callers.ts";
import type { Plane } from "../plane.ts";
import type { SessionRecord } from "../sessions/record.ts";
import type { Call, Handlers } from "./handler.ts";
import { PathParams, parse, readBody } from "./input.ts";
import { openApiDocument } from "./openapi.ts";
import { sendError, sendJson, sendReply } from "./replies.ts";

type Env = { Bindings: HttpBindings };
type UntypedCall = Record<keyof Call<RouteName>, unknown>;

export function createApi(plane: Plane, handlers: Handlers): RequestListener {
  const app = new Hono<Env>();
  const answering = (answer: (context: Context<Env>) => unknown) => async (context: Context<Env>) => {
    try {
      checkProtocol(context.env.incoming.headers[PROTOCOL_HEADER]);
      await answer(context);
    } catch (error) {
      sendError(context.env.outgoing, error, plane.log);
    }
    return RESPONSE_ALREADY_SENT;
  };

  for (const route of Object.keys(routes) as RouteName[]) {
    const [method = "", path = ""] = route.split(" ");
    const handler = handlers[route] as (call: UntypedCall) => unknown;
    app.on(method, path.replace(/\{(\w+)\}/g, ":$1"), answering(bind(plane, route, handler)));
  }
  let document: unknown;
  app.get(
    "/openapi.json",
    answering(({ env }) => {
      document ??= openApiDocument();
      sendJson(env.outgoing, 200, document);
    }),
  );
  app.notFound(
    answering(({ req }) => {
      throw new DrydockError("not_found", `There is no route ${req.method} ${req.path}. See /openapi.json.`);
    }),
  );

  // The local runner shares this process, and its `fetch` needs the real Request and Response.
  const listener = getRequestListener(app.fetch, {
    overrideGlobalObjects: false,
    hostname: "localhost",
    errorHandler: malformed,
  });
  return (request, response) => {
    response.setHeader(PROTOCOL_HEADER, PROTOCOL_VERSION).setHeader("x-content-type-options", "nosniff");
    void listener(request, response);
  };
}

/** Everything that a route's entry in the table implies, in order: who calls, whether they may, and with what. */
function bind(plane: Plane, route: RouteName, handler: (call: UntypedCall) => unknown) {
  const spec: RouteSpec = routes[route];
  const open = spec.access.includes("anyone");
  return async ({ req, env: { incoming, outgoing } }: Context<Env>) => {
    const { changes } = plane.accessWatch;
    const address = incoming.socket.remoteAddress ?? "";
    const authenticate = () => plane.authenticate(incoming.headers.authorization);
    const caller: Caller = open
      ? { kind: "anonymous" }
      : await (plane.throttle?.admit(address, authenticate()) ?? authenticate());
    const params = parse(PathParams, req.param(), "path");
    const id = params.session ?? "";
    let record: Promise<SessionRecord> | undefined;
    const session = () => (record ??= plane.sessions.read(id));
    const permit = (who: Caller, read: typeof session) =>
      authorize(plane.database.sql, who, route, spec, {
        session: id ? { id, read } : undefined,
        project: params.project,
      });
    await permit(caller, session);
    // Streams, downloads and claims last long enough to outlive their caller's rights.
    if (typeof spec.reply === "string" || caller.kind === "runner") {
      const admit = async () => permit(await authenticate(), () => plane.sessions.read(id));
      plane.accessWatch.hold(outgoing, { caller, session: id, changes, admit });
    }

    const query = spec.query && parse(spec.query, req.query(), "query");
    const header = (name: string) => incoming.headers[name]?.toString();
    let signal: AbortSignal | undefined;
    const gone = () => (signal ??= abortedOnClose(outgoing));
    const active = caller.kind === "user" || caller.kind === "job";
    if (active) plane.onActivity();
    try {
      const call = {
        route,
        caller,
        params,
        query,
        address,
        header,
        session,
        gone,
        ...(await readBody(incoming, spec)),
      };
      await sendReply(outgoing, spec, await handler(call));
    } finally {
      if (active) plane.onActivity();
    }
  };
}

function malformed(cause: unknown): Response {
  const message = `The request is malformed (${messageOf(cause)}). Check its path and its Host header.`;
  return Response.json({ error: { kind: "invalid", message } }, { status: errorKinds.invalid.status });
}

function abortedOnClose(response: ServerResponse): AbortSignal {
  const controller = new AbortController();
  if (response.closed) controller.abort();
  else response.once("close", () => controller.abort());
  return controller.signal;
}

function checkProtocol(theirs: string | string[] | undefined): void {
  if (theirs === undefined || theirs === String(PROTOCOL_VERSION)) return;
  throw new DrydockError(
    "protocol_mismatch",
    `Protocol version mismatch: the server speaks ${PROTOCOL_VERSION} and the client speaks ${theirs}. Upgrade the older one.`,
  );
}
