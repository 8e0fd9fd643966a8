import type { RequestListener } from "node:http";
import { metrics } from "@opentelemetry/api";
import { PrometheusExporter } from "@opentelemetry/exporter-prometheus";
import { AggregationTemporality, InstrumentType, MeterProvider } from "@opentelemetry/sdk-metrics";

class Exporter extends PrometheusExporter {
  /** A cumulative gauge would repeat its last value while the database cannot be read, and no alert would fire. */
  override selectAggregationTemporality(type: InstrumentType): AggregationTemporality {
    return type === InstrumentType.OBSERVABLE_GAUGE ? AggregationTemporality.DELTA : AggregationTemporality.CUMULATIVE;
  }
}

/** Turns this process's metrics on, and gives the handler that answers a scrape. */
export function collectMetrics(): RequestListener {
  const exporter = new Exporter({
    preventServerStart: true,
    withoutScopeInfo: true,
    withoutTargetInfo: true,
  });
  const provider = new MeterProvider({ readers: [exporter] });
  metrics.setGlobalMeterProvider(provider);
  provider
    .getMeter("drydock")
    .createObservableGauge("process_resident_memory_bytes", { description: "Resident memory" })
    .addCallback((result) => result.observe(process.memoryUsage.rss()));
  return (request, response) => exporter.getMetricsRequestHandler(request, response);
}
