import { expect, test } from "vitest";
import { priceOf } from "../../protocol/models/facts.ts";
import { costOf } from "../../protocol/money.ts";
import { OperatorSettings } from "../../protocol/operator.ts";
import { JobSecrets } from "../../runner/jobs/job-secrets.ts";
import { JobModels } from "../../runner/models/job-models.ts";
import { listBudgets, setBudget } from "../budgets/rig.ts";
import { startPlane } from "../control-plane/databases.ts";
import { startJob } from "../control-plane/driver.ts";
import { type Answer, chunk, provider, refuses, sse, streams } from "./provider.ts";
import { messagesReply } from "./replies.ts";

const usage = { prompt_tokens: 100, completion_tokens: 10 };
const answers = (content: string) => streams({ ...chunk({ content }, "stop"), usage });
const busy = refuses(503, "busy", { "retry-after": "0" });
const vectors: Answer = (response) =>
  response.end(
    JSON.stringify({
      data: [
        { index: 1, embedding: [3, 4] },
        { index: 0, embedding: [1, 2] },
      ],
      usage,
    }),
  );
const OTHER_KEY = "the-other-provider's-key";
const prices = { "main/big": { input: 10, output: 100 }, "other/m": { input: 1, output: 2 } };

/** A job under a budget, on a real control plane, whose main model and other model are at two providers. */
async function jobWith(mainAnswers: Answer[], otherAnswers: Answer[], choices: object) {
  const [main, other] = [await provider(mainAnswers), await provider(otherAnswers)];
  const providers = {
    main: { base_url: main.url, api_key: "the-main-provider's-key" },
    other: { base_url: other.url, api_key_secret: "OTHER" },
    unnamed: { base_url: other.url, api_key: "a-key-that-stays-home" },
  };
  const plane = await startPlane({ operator: OperatorSettings.parse({ providers, prices, ...choices }) });
  await plane.admin.call("PUT /v1/model-keys/{secret}", {
    secret: "OTHER",
    body: { kind: "stored", value: OTHER_KEY },
  });
  await setBudget(plane, { cost_micros: 10_000_000 });
  const { job, client, append } = await startJob(plane, { settings: { model: "main/big" } });
  const signal = new AbortController().signal;
  const secrets = new JobSecrets(job, {});
  await secrets.lease({ client } as any, signal);

  let stored: Promise<unknown> = Promise.resolve();
  const emit = (event: any) => {
    stored = stored.then(() => append(event));
  };
  const log = { emit, durable: async () => void (await stored) };
  const models = new JobModels({ job, client, run: { budgetChanges: 0 }, log, endpoints: secrets.endpoints });
  const request = { system: "", messages: [{ role: "user", text: "Hello" } as const], tools: [], signal, onEvent() {} };
  async function step() {
    const { truncated, ...reply } = await models.main().respond(request);
    emit({ type: "assistant_message", saw_seq: 2, ...reply });
    return reply;
  }
  async function spent() {
    await stored;
    const { budgets } = await listBudgets(plane);
    expect(budgets[0].use.reserved.tokens).toBe(0);
    return budgets[0].use.spent.cost_micros;
  }
  return { main, other, job, secrets, models, request, step, spent };
}

test("a server's Ollama is asked for its context size, and gets no request that it would cut", async () => {
  const loaded: object[] = [];
  const ollama = await provider([
    (response, { incoming, body }) => {
      if (incoming.url === "/v1/chat/completions") return answers("Here.")(response);
      if (incoming.url === "/api/generate") loaded.push({ name: `${body.model}:latest`, context_length: 4096 });
      response.end(JSON.stringify({ models: loaded }));
    },
  ]);
  const operator = OperatorSettings.parse({ model: "ollama/gemma", providers: { ollama: { base_url: ollama.url } } });
  const { job, client } = await startJob(await startPlane({ operator }), { settings: { model: "ollama/gemma" } });
  const log = { emit() {}, async durable() {} };
  const models = new JobModels({ job, client, run: { budgetChanges: 0 }, log, endpoints: operator.providers });
  const { signal } = new AbortController();
  const send = (text: string) =>
    models.main().respond({ system: "", messages: [{ role: "user", text }], tools: [], signal, onEvent() {} });

  await expect(send("word ".repeat(4000))).rejects.toMatchObject({
    kind: "context_overflow",
    message: expect.stringContaining("about 5000 tokens, and it holds 4096"),
  });
  expect(models.main().contextTokens).toBe(4096);
  expect(await send("word ".repeat(2000))).toMatchObject({ text: "Here." });
  expect(ollama.requests.map(({ incoming }) => incoming.url)).toEqual([
    "/api/generate",
    "/api/ps",
    "/v1/chat/completions",
  ]);
});

test("the fallback takes over and stays, with its own key, context and price", async () => {
  const choices = { fallback_model: "other/m", context_tokens: { "other/m": 9000 } };
  const { main, other, job, secrets, models, step, spent } = await jobWith([busy], [answers("Here.")], choices);
  expect([await step(), await step()]).toMatchObject([{ text: "Here.", model: "other/m" }, { model: "other/m" }]);
  expect(main.requests.map(({ incoming }) => incoming.headers.authorization)).toEqual(
    Array(2).fill("Bearer the-main-provider's-key"),
  );
  expect(other.requests.map(({ incoming }) => incoming.headers.authorization)).toEqual(
    Array(2).fill(`Bearer ${OTHER_KEY}`),
  );
  expect(models.main().contextTokens).toBe(9000);
  expect(await spent()).toBe(2 * 120);
  expect(secrets.text(OTHER_KEY)).toBe("[redacted:model_key]");
  expect(JSON.stringify(job)).not.toContain("stays-home");
  expect(() => models.named("unnamed/m")).toThrow("No endpoint is set up for the model unnamed/m");
});

test.each([
  [
    "after a delta",
    "quota",
    (response) => response.end(sse(chunk({ content: "Ha" }), { error: { code: "insufficient_quota" } })),
  ],
  ["for an overflow", "context_overflow", refuses(400, { error: { code: "context_length_exceeded" } })],
] as [string, string, Answer][])("the fallback does not take over %s", async (_, kind, answer) => {
  const { other, step } = await jobWith([answer], [answers("Here.")], { fallback_model: "other/m" });
  await expect(step()).rejects.toMatchObject({ kind });
  expect(other.requests).toEqual([]);
});

test("calls made side by side share the job's one reservation, and each is priced as its model", async () => {
  const choices = { small_model: "other/m", embedding_model: "other/m" };
  const { models, request, step, spent } = await jobWith([answers("Big.")], [answers("Small."), vectors], choices);
  const replies = await Promise.all([
    step(),
    models.small("summary").respond(request),
    models.embedder().embed(["a", "b"], request.signal),
  ]);
  expect(replies).toMatchObject([{ text: "Big." }, { text: "Small." }, [Float32Array.of(1, 2), Float32Array.of(3, 4)]]);
  expect(await spent()).toBe(2000 + 120 + 100);
});

test("a side call that is cancelled does not block the next step", async () => {
  const cancel = new AbortController();
  const { models, request, step, spent } = await jobWith([answers("Big.")], [() => cancel.abort()], {
    small_model: "other/m",
  });
  await expect(models.small("title").respond({ ...request, signal: cancel.signal })).rejects.toThrow();
  expect((await step()).text).toBe("Big.");
  expect(await spent()).toBeGreaterThan(2000);
});

test("a refusal costs what the provider counted, and a model with no price is refused under a money cap", async () => {
  const choices = { small_model: "other/unpriced", models: { "main/big": { protocol: "anthropic" } } };
  const { other, models, request, step, spent } = await jobWith([messagesReply([], "refusal")], [], choices);
  await expect(step()).rejects.toMatchObject({ kind: "filtered" });
  expect(await spent()).toBe(10 * 10 + 5 * 100);
  await expect(models.small("summary").respond(request)).rejects.toThrow("other/unpriced has no price");
  expect(other.requests).toEqual([]);
});

test("the catalogue's price holds only at the maker's address, never beside the operator's own, and counts cache writes", () => {
  const name = "anthropic/claude-sonnet-5";
  const at = (base_url: string, more = {}) =>
    priceOf(OperatorSettings.parse({ providers: { anthropic: { base_url } }, ...more }), name);
  const used = { input_tokens: 1110, cached_tokens: 1000, cache_write_tokens: 100, output_tokens: 1 };
  expect(costOf(at("https://api.anthropic.com/v1"), used)).toBe(20 + 200 + 250 + 10);
  expect([at("http://127.0.0.1/v1"), at("https://api.anthropic.com/v1", { prices })]).toEqual([undefined, undefined]);
});
