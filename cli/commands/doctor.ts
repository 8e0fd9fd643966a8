import type { Client } from "../../protocol/client.ts";
import { isKind, messageOf } from "../../protocol/errors.ts";
import { PROTOCOL_VERSION } from "../../protocol/version.ts";
import { requireLimits } from "../../runner/engine/cgroups.ts";
import { connectEngine } from "../../runner/engine/connect.ts";
import { ensureDefaultImage, ensureToolboxImage } from "../../runner/images/provide.ts";
import { git } from "../../runner/sources/git.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { exitCodes } from "../exit.ts";
import { agentHome } from "../home.ts";
import { settingsHere, tryModel } from "../models/try.ts";
import { print, say } from "../output/print.ts";
import { counted } from "../output/units.ts";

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
  requireLimits(await docker.info());
  await ensureToolboxImage(docker, say);
  await ensureDefaultImage(docker, say);
  return `version ${Version} (API ${ApiVersion}), with the toolbox and default images`;
}

async function checkRunners(client: Client): Promise<string> {
  const listed = await client.call("GET /v1/runners", {}).catch((error) => {
    if (!isKind(error, "forbidden")) throw error;
  });
  if (!listed) return "Its runners were not checked, since only a server admin may list them.";
  const ready = listed.runners.filter(({ drained }) => !drained).length;
  if (ready > 0) return `It has ${counted(ready, "runner")}.`;
  const next = "Start one with `agent runner --remote URL`, or see the drained ones with `agent runners`.";
  throw new Error(`No runner takes its jobs, so a run would wait. ${next}`);
}

async function checkServer(options: RemoteOption): Promise<string> {
  const client = await connect(options);
  await client.call("GET /healthz", {});
  await client.call("GET /v1/sessions", { query: { limit: 1 } });
  const found = `speaks protocol ${PROTOCOL_VERSION} and takes your token`;
  return options.remote ? `${found}. ${await checkRunners(client)}` : found;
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
