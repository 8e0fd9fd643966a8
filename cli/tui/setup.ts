import { messageOf } from "../../protocol/errors.ts";
import { presets } from "../../protocol/models/presets.ts";
import { userConfigPath } from "../config/load.ts";
import { agentHome } from "../home.ts";
import { presetAddress } from "../models/environment.ts";
import type { App } from "./app.ts";
import { t } from "./language.ts";
import { shortPath } from "./view/banner.ts";

const LISTING_MS = 5000;
const MOST_MODELS = 2000;

interface Provider {
  name: string;
  label: string;
  url?: string;
  /** Where its key is usually kept. */
  variable?: string;
}

const providers = (): Provider[] => [
  // With a variable such as OPENAI_BASE_URL set, the key belongs to its address.
  ...[...presets].map(([name, { label, key }]) => ({ name, label, url: presetAddress(name)?.base_url, variable: key })),
  { name: "custom", label: t("Another server", "其他服务器") },
];

function given(answer: string | undefined): string {
  if (answer !== undefined) return answer.trim();
  throw new Error(
    t(
      "No model was set up. Do it with /model, or look around with: agent --demo",
      "尚未设置模型。可用 /model 设置，或先体验：agent --demo",
    ),
  );
}

async function listModels(baseUrl: string, key: string): Promise<string[]> {
  const url = new URL(baseUrl);
  url.pathname = `${url.pathname.replace(/\/$/, "")}/models`;
  const headers = { "anthropic-version": "2023-06-01", ...(key && { authorization: `Bearer ${key}` }) };
  const reply = await fetch(url, { headers, redirect: "error", signal: AbortSignal.timeout(LISTING_MS) });
  if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
  const { data } = (await reply.json()) as { data: { id: unknown }[] };
  return data.slice(0, MOST_MODELS).map(({ id }) => String(id));
}

async function chooseModel({ surface, transcript }: App, baseUrl: string, key: string): Promise<string> {
  const names = await listModels(baseUrl, key).catch((error) => {
    transcript.note(
      t(
        `${baseUrl} did not list its models (${messageOf(error)}).`,
        `${baseUrl} 没有列出模型（${messageOf(error)}）。`,
      ),
    );
    return [];
  });
  const title = t("Which model?", "使用哪个模型？");
  return given(
    await (names.length
      ? surface.choose(
          title,
          names.sort().map((value) => ({ value, label: value })),
        )
      : surface.ask(title)),
  );
}

async function askAddress({ surface, transcript }: App): Promise<string> {
  for (;;) {
    const url = given(
      await surface.ask(t("Its address, like http://127.0.0.1:8000/v1", "服务器地址，例如 http://127.0.0.1:8000/v1")),
    );
    if (/^https?:\/\//.test(url) && URL.canParse(url)) return url;
    transcript.fail(t("That is not an http or https URL.", "这不是 http 或 https 地址。"));
  }
}

/** Walks the user through a provider, its key and a model, and saves them. A typed key goes to the secret store. */
export async function setUpModel(app: App): Promise<void> {
  const { surface, transcript } = app;
  const offered = providers();
  const choices = offered.map(({ name, label, url }) => ({
    value: name,
    label,
    description: name === "custom" ? t("any that speaks Chat Completions", "任何兼容 Chat Completions 的服务") : url,
  }));
  const name = given(await surface.choose(t("Where is your model?", "你的模型在哪里？"), choices));
  const { url, variable } = offered.find((each) => each.name === name) ?? {};
  const base_url = url ?? (await askAddress(app));

  const exported = (variable && process.env[variable]?.trim()) || "";
  const needsKey = !exported && (variable !== undefined || !url);
  const typed = needsKey
    ? given(await surface.ask(t("Its API key, if it has one", "API 密钥（没有则留空）"), { secret: true }))
    : "";
  const model = `${name}/${await chooseModel(app, base_url, exported || typed)}`;

  const secret = `${name.toUpperCase()}_API_KEY`;
  if (typed)
    await (await app.client()).call("PUT /v1/model-keys/{secret}", { secret, body: { kind: "stored", value: typed } });
  const key = exported ? { api_key_env: variable } : typed ? { api_key_secret: secret } : {};
  const path = userConfigPath(agentHome());
  const { saveSettings } = await import("../config/save.ts");
  saveSettings(path, [
    [["model"], model],
    [["providers", name], { base_url, protocol: presetAddress(name)?.protocol, ...key }],
  ]);
  await app.readProject();
  app.model = model;
  transcript.note(
    t(`Using ${model}. Saved in ${shortPath(path)}.`, `已使用 ${model}，设置保存在 ${shortPath(path)}。`),
  );
}
