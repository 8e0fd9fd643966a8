import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import type { ServerAddress } from "../../protocol/transport.ts";

export type Listen = { port: number; host: string } | { socketPath: string };

/** Longer than a load balancer usually keeps an idle connection, so that it is the one to close it. */
const KEEP_ALIVE_MS = 75_000;
const SILENCE_MS = 120_000;
const DRAIN_MS = 2000;
const loopbackOf: Record<string, string> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

export async function listen(
  where: Listen,
  api: RequestListener,
): Promise<{ address: ServerAddress; close(): Promise<void> }> {
  let closing = false;
  // An upload may take any time, so long as it keeps moving.
  const timeouts = { requestTimeout: 0, headersTimeout: 60_000, keepAliveTimeout: KEEP_ALIVE_MS };
  const server = createServer(timeouts, (request, response) => {
    response.on("close", () => closing && server.closeIdleConnections());
    api(request, response);
  }).setTimeout(SILENCE_MS);

  const onSocket = "socketPath" in where;
  try {
    await once(server.listen({ ...(onSocket ? { path: where.socketPath } : where), backlog: 4096 }), "listening");
  } catch (cause) {
    const message = `The control plane cannot listen (${messageOf(cause)}). Stop what uses that address, or choose another.`;
    throw new DrydockError("conflict", message, { cause });
  }
  // A named pipe has no mode. By default only its owner and administrators can write to it.
  if (onSocket && process.platform !== "win32") chmodSync(where.socketPath, 0o600);

  return {
    address: addressOf(server.address()),
    async close() {
      closing = true;
      const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(deadline);
    },
  };
}

function addressOf(bound: string | { address: string; port: number } | null): ServerAddress {
  if (typeof bound !== "object" || !bound) return { socketPath: String(bound) };
  const host = loopbackOf[bound.address] ?? bound.address;
  return { url: `http://${host.includes(":") ? `[${host}]` : host}:${bound.port}` };
}
