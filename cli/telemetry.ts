import { messageOf } from "../protocol/errors.ts";

export interface Telemetry {
  /** Sends what is left, within a second. Never throws. */
  shutdown(): Promise<void>;
}

/** Starts exporting traces if the standard variables name a collector. Otherwise nothing is loaded. */
export async function startTelemetry(service: string): Promise<Telemetry | null> {
  const { env } = process;
  const named = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?.trim() || env.OTEL_EXPORTER_OTLP_ENDPOINT?.trim();
  if (!named || env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true" || env.OTEL_TRACES_EXPORTER === "none") {
    return null;
  }
  try {
    return (await import("./trace-export.ts")).exportTraces(service);
  } catch (error) {
    // A mistake in these settings must not cost the user their run.
    process.stderr.write(`Traces are off. ${messageOf(error)}\n`);
    return null;
  }
}
