import type { z } from "zod";
import { entryFor, idOf, providerOf } from "../../protocol/models/names.ts";
import type { ModelSettings } from "../../protocol/models/settings.ts";
import type { OperatorSettings } from "../../protocol/operator.ts";
import { ask, entriesIn, type LocalServer, load, loadedSize } from "../../runner/models/ollama.ts";

type Operator = z.input<typeof OperatorSettings>;

interface Found extends ModelSettings {
  id: string;
  /** As loaded, which is often far less than the model could take. */
  context?: unknown;
}

async function askOllama(endpoint: LocalServer, only?: string): Promise<Found[]> {
  if (only) await load(endpoint, only);
  const running = ask(endpoint, "/api/ps");
  const ids = only ? [only] : entriesIn((await ask(endpoint, "/api/tags")).models).map(({ name }) => String(name));
  return Promise.all(
    ids.map(async (id) => {
      const { capabilities, parameters } = await ask(endpoint, "/api/show", { model: id });
      const context = loadedSize(await running, id) ?? Number(/^num_ctx\s+(\d+)/m.exec(String(parameters))?.[1]);
      if (!Array.isArray(capabilities)) return { id, context };
      return {
        id,
        context,
        tools: capabilities.includes("tools") ? "native" : "json",
        images: capabilities.includes("vision"),
      };
    }),
  );
}

/** It gives every model function calling, by a prompt of its own where the model has none. */
async function askLmStudio(endpoint: LocalServer): Promise<Found[]> {
  const { models } = await ask(endpoint, "/api/v1/models");
  return entriesIn(models).map(({ key, loaded_instances, capabilities }) => ({
    id: String(key),
    context: Object(entriesIn(loaded_instances)[0]?.config).context_length,
    images: Object(capabilities).vision === true,
  }));
}

const servers = { ollama: askOllama, lmstudio: askLmStudio };

/** Adds what Ollama and LM Studio say of one model, or of all theirs, under what the settings say. */
export async function withDiscovered(operator: Operator, only?: string): Promise<Operator> {
  const models = { ...operator.models };
  const context_tokens = { ...operator.context_tokens };
  const asked = Object.entries(servers).map(async ([provider, askServer]) => {
    const endpoint = entryFor(operator.providers, `${provider}/`);
    if (!endpoint || (only && providerOf(only) !== provider)) return;
    for (const { id, context, ...settings } of await askServer(endpoint, only && idOf(only))) {
      const name = `${provider}/${id}`;
      if (!/^\S{1,200}$/.test(id) || (only && name !== only)) continue;
      models[name] = { ...settings, ...models[name] };
      if (Number.isSafeInteger(context) && Number(context) > 0) context_tokens[name] ??= Number(context);
    }
  });
  await Promise.all(asked);
  return { ...operator, models, context_tokens };
}
