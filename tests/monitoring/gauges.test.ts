import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { collectMetrics } from "../../cli/daemons/prometheus.ts";
import { claim, startJob } from "../control-plane/driver.ts";
import { startTestPlane } from "../support/control-plane.ts";

const server = createServer(collectMetrics());
await once(server.listen(0, "127.0.0.1"), "listening");
afterAll(() => void server.close());

async function scrape(name: string) {
  const text = await (await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}`)).text();
  const value = new RegExp(`^${name} (.*)`, "m").exec(text)?.[1];
  return value && Number(value);
}

test("a job that is handed back has waited only since then, and gauges end with the database", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const pass = (seconds: number) => vi.setSystemTime(Date.now() + seconds * 1000);
  const plane = await startTestPlane();
  const job = await startJob(plane);
  pass(20);
  await job.release();
  pass(3);
  expect(await scrape("drydock_queue_oldest_seconds")).toBe(3);
  expect(await scrape("drydock_jobs_queued")).toBe(1);
  await claim(plane);
  expect(await scrape("drydock_queue_wait_seconds_sum")).toBe(3);
  expect(await scrape("drydock_jobs_queued")).toBe(0);

  await plane.stop();
  expect(await scrape("drydock_jobs_queued")).toBeUndefined();
  expect(await scrape("drydock_queue_wait_seconds_count")).toBe(2);
});
