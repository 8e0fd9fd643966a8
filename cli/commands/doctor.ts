import { messageOf } from "../../protocol/errors.ts";
import { PROTOCOL_VERSION } from "../../protocol/version.ts";
import { missingLimits } from "../../runner/engine/cgroups.ts";
import { connectEngine } from "../../runner/engine/connect.ts";
import { ensureDefaultImage, ensureToolboxImage } from "../../runner/images/provide.ts";
import { git } from "../../runner/sources/git.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { exitCodes } from "../exit.ts";
import { agentHome } from "../home.ts";
import { settingsHere, tryModel } from "../models/try.ts";
import { print, say } from "../output/print.ts";

/** Gives what it found, or throws the cause and the next step. */
type Check = () => Promise<string>;

async function checkModel(): Promise<string> {
  const operator = await settingsHere();
  if (operator.model) return tryModel(operator, operator.model);
  throw new Error("None is chosen. Run `agent` to choose one, or set AGENT_MODEL, like openai/gpt-5.");
}

async function checkEngine(): Promise<string> {
  const docker = await connectEngine();
  const { Version, ApiVersion } = await docker.version();
  const missing = missingLimits(await docker.info());
  if (missing) throw new Error(missing);
  await ensureToolboxImage(docker, say);
  await ensureDefaultImage(docker, say);
  return `version ${Version} (API ${ApiVersion}), with the toolbox and default images`;
}

async function checkServer(options: RemoteOption): Promise<string> {
  const client = await connect(options);
  await client.call("GET /healthz", {});
  await client.call("GET /v1/sessions", { query: { limit: 1 } });
  return `speaks protocol ${PROTOCOL_VERSION} and takes your token`;
}

export default async function doctor(options: RemoteOption): Promise<void> {
  const checks: Record<string, Check> = {
    git: async () => String(await git(["--version"], { cwd: ".", env: process.env })).trim(),
    config: () => settingsHere().then(() => `read from ${agentHome()}`),
    [options.remote ? "server" : "background process"]: () => checkServer(options),
    ...(!options.remote && { engine: checkEngine, model: checkModel }),
  };
  for (const [name, check] of Object.entries(checks)) {
    try {
      print(`ok    ${name}: ${await check()}`);
    } catch (error) {
      print(`FAIL  ${name}: ${messageOf(error)}`);
      process.exitCode = exitCodes.failed;
    }
  }
}
