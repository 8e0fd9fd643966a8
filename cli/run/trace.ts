import { startTelemetry } from "../telemetry.ts";

/** Runs `work` as the root of a trace, giving it the headers that carry the trace on. With tracing off, nothing loads. */
export async function inTrace<Result>(
  name: string,
  work: (headers: Record<string, string>) => Promise<Result>,
): Promise<Result> {
  const telemetry = await startTelemetry("drydock-cli");
  if (!telemetry) return work({});

  const { traced, traceHeaders } = await import("../../runner/traced.ts");
  try {
    return await traced(name, {}, () => work(traceHeaders()));
  } finally {
    await telemetry.shutdown();
  }
}
