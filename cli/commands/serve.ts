import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startControlPlane } from "../../control-plane/server.ts";
import type { Client } from "../../protocol/client.ts";
import { OperatorSettings } from "../../protocol/operator.ts";
import { remoteClient } from "../../protocol/remote-client.ts";
import { describeAddress } from "../../protocol/transport.ts";
import { loadConfig } from "../config/load.ts";
import { sharedSettings } from "../config/operator.ts";
import { ServerConfig } from "../config/schema.ts";
import { secretSettings } from "../config/secrets.ts";
import { limitHeapGrowth } from "../daemons/heap.ts";
import { runService } from "../daemons/lifetime.ts";
import { startMonitoring } from "../daemons/monitoring.ts";
import { readSecretFiles } from "../daemons/secret-files.ts";
import { holdServerHome, serverStorage } from "../daemons/storage.ts";
import { UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";
import { print } from "../output/print.ts";
import { consoleParts } from "../web/parts.ts";

const SHORTEST_SECRET = 16;

function longEnough(secret: string, place: string): string {
  if (secret.length >= SHORTEST_SECRET) return secret;
  throw new UsageError(
    `${place} must hold ${SHORTEST_SECRET} or more random characters. To make some, run: openssl rand -base64 32`,
  );
}

/** One that is made is kept in a file and never printed, since a server's output ends up in logs. */
function firstToken(variable: string, file: string): { token: string; place: string } {
  const given = process.env[variable]?.trim();
  if (given) return { token: longEnough(given, variable), place: variable };
  if (!existsSync(file))
    writeFileSync(file, `${randomBytes(32).toString("base64url")}\n`, { mode: 0o600, flush: true });
  return { token: longEnough(readFileSync(file, "utf8").trim(), file), place: file };
}

const webhookSecret = () =>
  longEnough(
    process.env.AGENT_GITHUB_WEBHOOK_SECRET?.trim() ?? "",
    "With server.github_app, AGENT_GITHUB_WEBHOOK_SECRET",
  );

export default async function serve({ port, host }: { port: number; host: string }): Promise<void> {
  limitHeapGrowth();
  readSecretFiles();
  const config = await loadConfig(agentHome());
  const operator = OperatorSettings.parse(sharedSettings(config));
  const settings = ServerConfig.parse(config.server ?? {});
  const githubApp = settings.github_app && { ...settings.github_app, secret: webhookSecret() };
  const storage = serverStorage();
  const { home } = storage;
  const release = holdServerHome(storage);
  const admin = firstToken("AGENT_ADMIN_TOKEN", join(home, "admin-token"));
  const runner = firstToken("AGENT_RUNNER_TOKEN", join(home, "runner-token"));

  await runService("control-plane", async ({ log, signalled }) => {
    const monitoring = await startMonitoring();
    const server = await startControlPlane({
      ...storage,
      listen: { port, host },
      adminToken: admin.token,
      runnerToken: runner.token,
      operator,
      secrets: secretSettings(),
      oidc: settings.oidc,
      workflows: settings.workflows,
      githubApp,
      rateLimits: settings.rate_limits,
      retentionDays: settings.retention_days,
      console: consoleParts((token): Client => remoteClient(describeAddress(server.address), token)),
      webhookAddresses: async () => config.webhooks?.allow ?? [],
      local: false,
      leaseMs: settings.lease_seconds && settings.lease_seconds * 1000,
      log,
    });
    const url = describeAddress(server.address);
    print(`Listening on ${url}
The admin token is in ${admin.place}. Sign in with: agent login ${url} --token
The runner token is in ${runner.place}. Jobs wait until you start: agent runner --remote ${url}`);
    monitoring.readyWhen(() => true);
    await signalled;
    await server.close();
    release();
  });
}
