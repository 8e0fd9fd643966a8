import { settingsOf } from "../../protocol/models/facts.ts";
import { entryFor } from "../../protocol/models/names.ts";
import { missingEndpoint } from "../../protocol/models/presets.ts";
import { OperatorSettings } from "../../protocol/operator.ts";
import { connectModel } from "../../runner/models/connect.ts";
import { connectEmbedder } from "../../runner/models/embeddings.ts";
import type { Message, ModelRequest } from "../../runner/models/model.ts";
import { loadConfig } from "../config/load.ts";
import { localSettings } from "../config/project-key.ts";
import { connect } from "../connect.ts";
import { agentHome } from "../home.ts";
import { treeIfAny } from "../tree/locate.ts";

const WAIT_MS = 60_000;
const WORD = "capstan";
const TOOL = {
  name: "password",
  description: "Gives today's password.",
  parameters: { type: "object", properties: {} },
};

/** What a local run of `model` would get in this folder. */
export async function settingsHere(model?: string): Promise<OperatorSettings> {
  const tree = await treeIfAny();
  return OperatorSettings.parse(await localSettings(await loadConfig(agentHome(), tree?.root), tree?.root, model));
}

/** Only a run can read such a key, so the model is not tried. */
async function checkKeyIsSet(model: string, key: string): Promise<string> {
  const { secrets } = await (await connect({})).call("GET /v1/model-keys", {});
  if (secrets.some(({ name }) => name === key)) return `${model} has its key in the secret ${key}, and was not tried`;
  throw new Error(`Its key is not set. Run: agent secrets set ${key} --model-key`);
}

type Ask = (
  request: Pick<ModelRequest, "messages" | "tools">,
) => ReturnType<ReturnType<typeof connectModel>["respond"]>;

/** The second request is the one that fails if a call or its reasoning is sent back wrongly. */
async function tryTools(ask: Ask): Promise<void> {
  const prompt: Message = { role: "user", text: "Call the password tool, then tell me the password." };
  const { text, reasoning, opaque, tool_calls } = await ask({ messages: [prompt], tools: [TOOL] });
  const calls = tool_calls.map((call, index) => ({ ...call, id: call.id || `call0000${index}` }));
  if (!calls.some(({ name }) => name === TOOL.name)) {
    throw new Error(
      "It answers, but did not call a tool. If it has no function calling, set `tools: json` for it under `models`.",
    );
  }
  const results = calls.map(({ id }): Message => ({ role: "tool", call_id: id, text: WORD }));
  const messages: Message[] = [prompt, { role: "assistant", text, reasoning, opaque, tool_calls: calls }, ...results];
  if ((await ask({ messages, tools: [TOOL] })).text.toLowerCase().includes(WORD)) return;
  throw new Error("It called a tool, but did not use the result. Choose a more capable model.");
}

/** Sends tiny requests, since only those show that the address, the key and the name are all right. */
export async function tryModel(operator: OperatorSettings, name: string, { withTools = false } = {}): Promise<string> {
  const endpoint = entryFor(operator.providers, name);
  if (!endpoint) throw new Error(missingEndpoint(name));
  if (endpoint.api_key_secret) return checkKeyIsSet(name, endpoint.api_key_secret);
  const signal = AbortSignal.timeout(WAIT_MS);
  const at = `at ${new URL(endpoint.base_url).origin}`;
  if (name === operator.embedding_model) {
    const [vector] = await connectEmbedder({ name, endpoint }).embed([WORD], signal);
    return `${name} gives vectors of ${vector?.length} numbers ${at}`;
  }
  const model = connectModel({ name, endpoint, settings: settingsOf(operator, name) });
  const ask: Ask = (request) =>
    model.respond({ ...request, system: "Answer with one word.", signal, mayRetry: () => false, onEvent() {} });
  if (withTools) await tryTools(ask);
  else await ask({ messages: [{ role: "user", text: "Say ok." }], tools: [] });
  return `${name} answers ${withTools ? "and calls tools " : ""}${at}`;
}
