import { SpanKind, trace } from "@opentelemetry/api";
import { tracing } from "@opentelemetry/sdk-node";
import { expect, it } from "vitest";
import { startPlane } from "./databases.ts";
import { claim } from "./driver.ts";

const [traceId, clientSpan] = ["1".repeat(32), "2".repeat(16)];
const traceparent = `00-${traceId}-${clientSpan}-01`;

async function tracedJob() {
  const plane = await startPlane();
  const body = { workspace: { kind: "empty" }, prompt: { text: "private words" } } as const;
  await plane.admin.call("POST /v1/sessions", { body, headers: { traceparent } });
  return (await claim(plane)).job;
}

it("passes a trace through with no SDK, and joins it with one", async () => {
  expect((await tracedJob()).traceparent).toBe(traceparent);

  const exporter = new tracing.InMemorySpanExporter();
  trace.setGlobalTracerProvider(
    new tracing.BasicTracerProvider({ spanProcessors: [new tracing.SimpleSpanProcessor(exporter)] }),
  );
  const job = await tracedJob();
  const [server, queue] = exporter.getFinishedSpans();
  const { spanId } = server!.spanContext();
  expect(server).toMatchObject({
    name: "POST /v1/sessions",
    kind: SpanKind.SERVER,
    parentSpanContext: { spanId: clientSpan },
  });
  expect(queue).toMatchObject({ name: "queue", parentSpanContext: { traceId, spanId } });
  expect(job.traceparent).toBe(`00-${traceId}-${spanId}-01`);
  expect(server!.attributes).toEqual({ "gen_ai.conversation.id": job.session_id });
});
