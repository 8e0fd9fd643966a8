import { once } from "node:events";
import { createServer } from "node:http";
import { messageOf } from "../../protocol/errors.ts";
import { UsageError } from "../exit.ts";

export interface Monitoring {
  /** `/readyz` answers 503 until this is called, and then while `check` is false. */
  readyWhen(check: () => boolean): void;
}

/** Answers probes and scrapes on AGENT_METRICS_PORT, if that is set. `/healthz` says only that the process responds. */
export async function startMonitoring(): Promise<Monitoring> {
  let isReady = () => false;
  const monitoring = {
    readyWhen(check: () => boolean) {
      isReady = check;
    },
  };
  const setting = process.env.AGENT_METRICS_PORT?.trim();
  if (!setting) return monitoring;

  const statusOf = (path?: string) => (path === "/healthz" ? 200 : path === "/readyz" ? (isReady() ? 200 : 503) : 404);
  const scrape = (await import("./prometheus.ts")).collectMetrics();
  const server = createServer((request, response) =>
    request.url === "/metrics" ? scrape(request, response) : response.writeHead(statusOf(request.url)).end(),
  );
  try {
    await once(server.listen(Number(setting)).unref(), "listening");
  } catch (cause) {
    throw new UsageError(`AGENT_METRICS_PORT cannot be listened on (${messageOf(cause)}). Name a free port.`);
  }
  return monitoring;
}
