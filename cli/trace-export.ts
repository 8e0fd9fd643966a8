import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { core, NodeSDK, resources, tracing } from "@opentelemetry/sdk-node";
import type { Telemetry } from "./telemetry.ts";

const BATCH_DELAY_MS = 250;
/** Shorter than the exporter's first backoff, so it never sets a retry timer, which would keep the process alive. */
const DEADLINE_MS = 750;

const setting = (name: string) =>
  process.env[`OTEL_EXPORTER_OTLP_TRACES_${name}`]?.trim() || process.env[`OTEL_EXPORTER_OTLP_${name}`]?.trim();

function fileOf(name: string): Buffer | undefined {
  const path = setting(name);
  return path ? readFileSync(path) : undefined;
}

export function exportTraces(service: string): Telemetry {
  const protocol = setting("PROTOCOL") || "http/protobuf";
  if (protocol !== "http/protobuf" && protocol !== "http/json") {
    throw new Error(`OTLP over ${protocol} is not supported: use http/protobuf or http/json, usually on port 4318.`);
  }
  const endpoint = setting("ENDPOINT") ?? "";
  if (!/^https?:\/\//i.test(endpoint) || !URL.canParse(endpoint)) {
    throw new Error("Write the OTLP endpoint as a URL, like http://localhost:4318.");
  }
  // The agent is ours so that shutdown can close a connection that hangs.
  const tls = { ca: fileOf("CERTIFICATE"), cert: fileOf("CLIENT_CERTIFICATE"), key: fileOf("CLIENT_KEY") };
  const agent = new (/^https/i.test(endpoint) ? https : http).Agent({ keepAlive: true, ...tls });
  const Exporter = protocol === "http/json" ? JsonExporter : ProtobufExporter;
  const exporter = new Exporter({ timeoutMillis: DEADLINE_MS, httpAgentOptions: () => agent });

  const sdk = new NodeSDK({
    resource: resources.defaultResource().merge(resources.resourceFromAttributes({ "service.name": service })),
    // Not the process detector: it records the arguments, which hold the prompt.
    resourceDetectors: [resources.envDetector],
    spanProcessors: [
      new tracing.BatchSpanProcessor(exporter, {
        scheduledDelayMillis: BATCH_DELAY_MS,
        exportTimeoutMillis: DEADLINE_MS,
      }),
    ],
    textMapPropagator: new core.W3CTraceContextPropagator(),
    metricReaders: [],
    logRecordProcessors: [],
  });
  sdk.start();

  return {
    async shutdown() {
      const timer = setTimeout(() => agent.destroy(), DEADLINE_MS);
      await sdk.shutdown().catch(() => {});
      clearTimeout(timer);
      agent.destroy();
    },
  };
}
