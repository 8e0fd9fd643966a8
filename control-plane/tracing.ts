import { type Context, isSpanContextValid, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { DrydockError } from "../protocol/errors.ts";
import { readTraceparent } from "../protocol/traceparent.ts";

/** Asked for at each use: one that is made before the SDK loads, from another bundle, never records. */
const tracer = () => trace.getTracer("drydock-control-plane");

/** Read here, not by a propagator, so that a trace passes through a server that has no SDK loaded. */
function contextOf(traceparent: string | null | undefined): Context {
  const parent = readTraceparent(traceparent);
  return parent ? trace.setSpanContext(ROOT_CONTEXT, { ...parent, isRemote: true }) : ROOT_CONTEXT;
}

/** `submit` is given the `traceparent` under which the job's own spans belong. */
export async function traceSubmission<Result extends { session_id: string }>(
  route: string,
  incoming: string | undefined,
  submit: (traceparent: string | null) => Promise<Result>,
): Promise<Result> {
  const span = tracer().startSpan(route, { kind: SpanKind.SERVER }, contextOf(incoming));
  const ids = span.spanContext();
  const flags = ids.traceFlags.toString(16).padStart(2, "0");
  try {
    const result = await submit(isSpanContextValid(ids) ? `00-${ids.traceId}-${ids.spanId}-${flags}` : null);
    span.setAttribute("gen_ai.conversation.id", result.session_id);
    return result;
  } catch (error) {
    span.setAttribute("error.type", error instanceof DrydockError ? error.kind : "internal");
    span.setStatus({ code: SpanStatusCode.ERROR });
    throw error;
  } finally {
    span.end();
  }
}

export function traceQueueWait(traceparent: string | null, session: string, epoch: number, since: number): void {
  const attributes = { "gen_ai.conversation.id": session, "drydock.epoch": epoch };
  tracer()
    .startSpan("queue", { startTime: new Date(since), attributes }, contextOf(traceparent))
    .end();
}
