import { messageOf } from "../../protocol/errors.ts";
import { OperatorSettings } from "../../protocol/operator.ts";
import { PROTOCOL_VERSION } from "../../protocol/version.ts";
import { connectEngine } from "../../runner/engine/connect.ts";
import { ensureDefaultImage, ensureToolboxImage } from "../../runner/images/provide.ts";
import { connectModel } from "../../runner/models/connect.ts";
import { git } from "../../runner/sources/git.ts";
import { loadConfig } from "../config/load.ts";
import { localSettings } from "../config/project-key.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { exitCodes } from "../exit.ts";
import { agentHome } from "../home.ts";
import { print, say } from "../output/print.ts";
import { locateTree } from "../tree/locate.ts";

/** Gives what it found, or throws the cause and the next step. */
type Check = () => Promise<string>;

const MODEL_WAIT_MS = 60_000;

async function settings() {
  const tree = await locateTree(".").catch(() => undefined);
  return OperatorSettings.parse(await localSettings(await loadConfig(agentHome(), tree?.root), tree?.root));
}

/** Only a run can read such a key, so the model is not tried. */
async function checkKeyIsSet(model: string, key: string): Promise<string> {
  const { secrets } = await (await connect({})).call("GET /v1/model-keys", {});
  if (secrets.some(({ name }) => name === key)) return `${model} has its key in the secret ${key}, and was not tried`;
  throw new Error(`Its key is not set. Run: agent secrets set ${key} --model-key`);
}

/** Sends one tiny request, since only that shows that the address, the key and the name are all right. */
async function checkModel(): Promise<string> {
  const { model: name, providers } = await settings();
  if (!name) throw new Error("None is chosen. Set AGENT_MODEL, like openai/gpt-5, or `model:` in config.yaml.");
  const endpoint = providers[name.split("/")[0] ?? ""];
  if (!endpoint)
    throw new Error(
      `${name} has no endpoint. Set OPENAI_API_KEY or OPENAI_BASE_URL, or add its provider to config.yaml.`,
    );
  if (endpoint.api_key_secret) return checkKeyIsSet(name, endpoint.api_key_secret);
  const failed = new AbortController();
  const signal = AbortSignal.any([failed.signal, AbortSignal.timeout(MODEL_WAIT_MS)]);
  await connectModel({ name, endpoint })
    .respond({
      system: "Answer with one word.",
      messages: [{ role: "user", text: "Say ok." }],
      tools: [],
      signal,
      onEvent: (event) => event.type === "model_retry" && failed.abort(new Error(event.error)),
    })
    .catch((error) => Promise.reject(signal.reason ?? error));
  return `${name} answers at ${new URL(endpoint.base_url).origin}`;
}

async function checkEngine(): Promise<string> {
  const docker = await connectEngine();
  const { Version, ApiVersion } = await docker.version();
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
    config: () => settings().then(() => `read from ${agentHome()}`),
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
