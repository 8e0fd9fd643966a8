import { hostname } from "node:os";
import { Client } from "../../protocol/client.ts";
import { OperatorSettings } from "../../protocol/operator.ts";
import { remoteTransport } from "../../protocol/remote-client.ts";
import { loadConfig } from "../config/load.ts";
import { sharedSettings } from "../config/operator.ts";
import { runService } from "../daemons/lifetime.ts";
import { startMonitoring } from "../daemons/monitoring.ts";
import { readSecretFiles } from "../daemons/secret-files.ts";
import { runRunner } from "../daemons/start-runner.ts";
import { UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";

const COMPLAIN_EVERY_MS = 30_000;

export default async function runner({
  remote,
  slots,
  labels,
  name = hostname(),
}: {
  remote: string;
  slots: number;
  labels?: string[];
  name?: string;
}): Promise<void> {
  readSecretFiles();
  const transport = remoteTransport(remote);
  const token = process.env.AGENT_RUNNER_TOKEN?.trim();
  if (!token)
    throw new UsageError(
      "A runner needs a token. Set AGENT_RUNNER_TOKEN, or AGENT_RUNNER_TOKEN_FILE to the file that `agent serve` names.",
    );
  const home = agentHome();
  const config = await loadConfig(home);
  const { kubernetes } = config;
  const { providers, image = null, sandbox: limits } = OperatorSettings.parse(sharedSettings(config));
  if (Object.values(providers).some((provider) => provider.api_key_secret)) {
    throw new UsageError("A runner's config cannot name api_key_secret. Put that provider in the server's config.");
  }

  await runService("runner", async ({ log, signalled }) => {
    const monitoring = await startMonitoring();
    let complained = 0;
    const onRetry = (error: Error) => {
      if (Date.now() - complained < COMPLAIN_EVERY_MS) return;
      complained = Date.now();
      log.warn(error.message);
    };
    const client = new Client({ transport, token: () => token, onRetry });
    return runRunner(
      {
        home,
        kubernetes,
        expected: { image, limits },
        client,
        name,
        slots,
        labels,
        providers,
        local: false,
        log,
        monitoring,
      },
      signalled,
    );
  });
}
