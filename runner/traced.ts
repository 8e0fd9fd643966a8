import { type Attributes, context, propagation, type Span, SpanStatusCode, trace } from "@opentelemetry/api";

/** Runs `work` in a span. A failure is recorded by its type alone, as its message may quote private text. */
export function traced<Result>(
  name: string,
  attributes: Attributes,
  work: (span: Span) => Promise<Result>,
): Promise<Result> {
  return trace.getTracer("drydock").startActiveSpan(name, { attributes }, async (span) => {
    try {
      return await work(span);
    } catch (error) {
      span
        .setStatus({ code: SpanStatusCode.ERROR })
        .setAttribute("error.type", error instanceof Error ? error.constructor.name : "_OTHER");
      throw error;
    } finally {
      span.end();
    }
  });
}

/** The headers that carry the active span on to another process. */
export function traceHeaders(): Record<string, string> {
  const headers: Record<string, string> = {};
  propagation.inject(context.active(), headers);
  return headers;
}
