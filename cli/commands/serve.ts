import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startControlPlane } from "../../control-plane/server.ts";
import { OperatorSettings } from "../../protocol/operator.ts";
import { describeAddress } from "../../protocol/transport.ts";
import { loadConfig } from "../config/load.ts";
import { operatorSettings } from "../config/operator.ts";
import { agentHome } from "../home.ts";
import { print } from "../output/print.ts";
import { runService } from "../services/lifetime.ts";

/** One that is made is kept in a file and never printed, since a server's output ends up in logs. */
function firstToken(variable: string, file: string): { token: string; place: string } {
  const given = process.env[variable]?.trim();
  if (given) return { token: given, place: variable };
  if (!existsSync(file))
    writeFileSync(file, `${randomBytes(32).toString("base64url")}\n`, { mode: 0o600, flush: true });
  return { token: readFileSync(file, "utf8").trim(), place: file };
}

export default async function serve({ port, host }: { port: number; host: string }): Promise<void> {
  const operator = OperatorSettings.parse(operatorSettings(await loadConfig(agentHome())));
  const home = join(agentHome(), "server");
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const admin = firstToken("AGENT_ADMIN_TOKEN", join(home, "admin-token"));
  const runner = firstToken("AGENT_RUNNER_TOKEN", join(home, "runner-token"));
  const { DATABASE_URL, AGENT_S3_BUCKET, AGENT_S3_PREFIX } = process.env;

  // The SDK would print its notice about Node 20 into the JSON log.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

  await runService("control-plane", async ({ log, signalled }) => {
    const server = await startControlPlane({
      home,
      listen: { port, host },
      databaseUrl: DATABASE_URL || undefined,
      s3: AGENT_S3_BUCKET ? { bucket: AGENT_S3_BUCKET, prefix: AGENT_S3_PREFIX } : undefined,
      adminToken: admin.token,
      runnerToken: runner.token,
      operator,
      local: false,
      log,
    });
    print(
      `Listening on ${describeAddress(server.address)}\nThe admin token is in ${admin.place}\nThe runner token is in ${runner.place}`,
    );
    await signalled;
    await server.close();
  });
}
