// A process that traces one model request, and shuts down when its input ends.
import { text } from "node:stream/consumers";
import { context, propagation, trace } from "@opentelemetry/api";
import { startScriptedModel } from "../../cli/demo/scripted-model.ts";
import { startTelemetry } from "../../cli/telemetry.ts";
import { asker } from "./asker.ts";

const telemetry = await startTelemetry("test-service");
const model = await startScriptedModel(() => ({ text: "a private answer" }));
const carrier = {};
await trace.getTracer("test").startActiveSpan("run", async (span) => {
  propagation.inject(context.active(), carrier);
  await asker({ base_url: model.url }).ask({ system: process.argv[2] });
  span.end();
});
await model.close();
await text(process.stdin);
await telemetry?.shutdown();
const timers = process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length;
console.log(JSON.stringify({ on: telemetry !== null, timers, ...carrier }));
