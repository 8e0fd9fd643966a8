import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface ReceivedSpan {
  name: string;
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  service: string;
  failed: boolean;
  attributes: Record<string, any>;
  resource: Record<string, any>;
  events: { name: string; attributes: Record<string, any> }[];
}

const plain = (value: any): any => {
  if (value.arrayValue) return value.arrayValue.values.map(plain);
  return "intValue" in value ? Number(value.intValue) : Object.values(value)[0];
};
const record = (attributes: any[] = []) => Object.fromEntries(attributes.map(({ key, value }) => [key, plain(value)]));

/** An OTLP collector on loopback. Give `env` to each process that should export to it. */
export async function otlpReceiver() {
  const spans: ReceivedSpan[] = [];
  const arrivals = new EventEmitter();
  const server = createServer(async (request, response) => {
    const { resourceSpans = [] }: any = await json(request).catch(() => ({}));
    for (const batch of resourceSpans) {
      const resource = record(batch.resource.attributes);
      for (const span of batch.scopeSpans.flatMap((scope: any) => scope.spans)) {
        spans.push({
          name: span.name,
          traceId: span.traceId,
          spanId: span.spanId,
          parentSpanId: span.parentSpanId,
          service: resource["service.name"],
          failed: span.status?.code === 2,
          attributes: record(span.attributes),
          resource,
          events: span.events.map((event: any) => ({ name: event.name, attributes: record(event.attributes) })),
        });
      }
    }
    response.writeHead(200, { "content-type": "application/json" }).end("{}");
    arrivals.emit("spans");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    },
    spans,
    /** Resolves with the first span, received already or later, that `predicate` accepts. */
    async waitFor(predicate: (span: ReceivedSpan) => unknown): Promise<ReceivedSpan> {
      while (!spans.some(predicate)) await once(arrivals, "spans");
      return spans.find(predicate)!;
    },
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
