import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { type ControlPlaneOptions, startControlPlane } from "../../control-plane/server.ts";
import { Client } from "../../protocol/client.ts";
import { OperatorSettings } from "../../protocol/operator.ts";
import { nodeTransport } from "../../protocol/transport.ts";

export const ADMIN_TOKEN = "test-admin-token";
export const RUNNER_TOKEN = "test-runner-token";

export type TestPlane = Awaited<ReturnType<typeof startTestPlane>>;

/** A real control plane in this process, on a loopback port. Its `home` is removed by `stop` unless one was given. */
export async function startTestPlane(options: Partial<ControlPlaneOptions> = {}) {
  const home = options.home ?? mkdtempSync(join(tmpdir(), "drydock-plane-"));
  const server = await startControlPlane({
    listen: { port: 0, host: "127.0.0.1" },
    adminToken: ADMIN_TOKEN,
    runnerToken: RUNNER_TOKEN,
    operator: OperatorSettings.parse({ model: "openai/scripted" }),
    local: false,
    // Tests that play the runner send no heartbeats.
    leaseMs: 600_000,
    log: pino({ level: "error" }),
    ...options,
    home,
  });
  const transport = nodeTransport(server.address);
  const as = (token: string | undefined) => new Client({ transport, token: () => token });
  return {
    ...server,
    home,
    databaseUrl: options.databaseUrl,
    url: "url" in server.address ? server.address.url : "",
    as,
    admin: as(ADMIN_TOKEN),
    runner: as(RUNNER_TOKEN),
    async stop() {
      await server.close();
      if (!options.home) rmSync(home, { recursive: true, force: true });
    },
  };
}
