import { describe, expect, onTestFinished, test, vi } from "vitest";
import { isContextOverflow } from "../../runner/models/errors.ts";
import { asker } from "./asker.ts";
import { chunk, emits, KEY, provider, refuses, says, streams } from "./provider.ts";
import { callBlock, messageItem, messagesReply, responsesReply, textBlock, thinkingBlock } from "./replies.ts";

const prompt = { role: "user", text: "Hello" } as const;
const tools = [{ name: "read", description: "Reads.", parameters: { type: "object" } }];
const image = { media_type: "image/png", base64: "AAAA" } as const;
const historyOf = (reply: any, images?: any) => [
  prompt,
  { ...reply, role: "assistant" },
  ...reply.tool_calls.map(({ id }: any) => ({ role: "tool", call_id: id, text: "Read.", images })),
];

const thoughtful = messagesReply(
  [
    thinkingBlock("First.", "sig-1"),
    textBlock("Looking."),
    callBlock("toolu_1", "read", { path: "a" }),
    [{ type: "redacted_thinking", data: "hidden" }],
    callBlock("toolu_2", "read", {}),
  ],
  "tool_use",
  { cache_read_input_tokens: 900, cache_creation_input_tokens: 90 },
);
const done = messagesReply([textBlock("Done.")]);

describe("Messages", () => {
  const anthropic = (answers: any[], settings = {}) => provider(answers, { protocol: "anthropic" }, { settings });

  test("sends blocks back in their order, with all results in one turn, and counts the cache as input", async () => {
    const { ask, requests } = await anthropic([thoughtful, done]);
    const reply = await ask({ tools });
    expect(reply.usage).toMatchObject({ input_tokens: 1000, cached_tokens: 900, cache_write_tokens: 90 });
    await ask({ tools, messages: [...historyOf(reply, [image]), { role: "user", text: "Also this." }] });
    const [first, { body, text, incoming }] = requests;
    const content = [
      { type: "text", text: "Read." },
      { type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } },
    ];
    expect(body).toEqual({
      model: "org/test",
      stream: true,
      max_tokens: 16_384,
      cache_control: { type: "ephemeral" },
      tools: [{ name: "read", description: "Reads.", input_schema: { type: "object" } }],
      system: [{ type: "text", text: "Be brief.", cache_control: { type: "ephemeral" } }],
      messages: [
        { role: "user", content: [{ type: "text", text: "Hello" }] },
        {
          role: "assistant",
          content: [
            { type: "thinking", thinking: "First.", signature: "sig-1" },
            { type: "text", text: "Looking." },
            { type: "tool_use", id: "toolu_1", name: "read", input: { path: "a" } },
            { type: "redacted_thinking", data: "hidden" },
            { type: "tool_use", id: "toolu_2", name: "read", input: {} },
          ],
        },
        {
          role: "user",
          content: [
            { type: "tool_result", tool_use_id: "toolu_1", content },
            { type: "tool_result", tool_use_id: "toolu_2", content },
            { type: "text", text: "Also this." },
          ],
        },
      ],
    });
    expect(text.startsWith(first.text.slice(0, first.text.lastIndexOf("]")))).toBe(true);
    expect(incoming.url).toBe("/v1/messages");
    expect(incoming.headers).toMatchObject({
      authorization: `Bearer ${KEY}`,
      "anthropic-version": expect.stringMatching(/^20/),
    });
  });

  test("takes no key, header or address from the runner's own variables", async () => {
    const { url, requests } = await anthropic([done]);
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const name of ["API_KEY", "AUTH_TOKEN"]) vi.stubEnv(`ANTHROPIC_${name}`, "ambient");
    vi.stubEnv("ANTHROPIC_CUSTOM_HEADERS", "x-extra: ambient");
    vi.stubEnv("ANTHROPIC_BASE_URL", `${url}/ambient`);
    await asker({ base_url: url, protocol: "anthropic" }).ask();
    const { incoming } = requests[0];
    expect(JSON.stringify([incoming.url, incoming.headers])).not.toMatch(/ambient|unused/);
  });

  test.each([
    [{ reasoning_effort: "high" }, { thinking: { type: "adaptive" }, output_config: { effort: "high" } }],
    [
      { reasoning_effort: "none", temperature: 0 },
      { thinking: { type: "disabled" }, temperature: 0 },
    ],
    [
      { thinking_tokens: 8000, max_output_tokens: 2000 },
      { thinking: { budget_tokens: 1999 }, max_tokens: 2000 },
    ],
  ])("asks for %j", async (settings, fields) => {
    const { ask, requests } = await anthropic([done], settings);
    await ask();
    expect(requests[0].body).toMatchObject(fields);
    expect(requests[0].incoming.headers["anthropic-version"] === "2023-06-01").toBe("temperature" in settings);
  });

  test("drops signatures that a shortened history has made void, and keeps later ones", async () => {
    const stale = refuses(400, {
      type: "error",
      error: { message: "messages.1: Invalid `signature` in `thinking` block" },
    });
    const later = messagesReply([thinkingBlock("Again.", "sig-2"), textBlock("Done.")]);
    const { ask, requests } = await anthropic([thoughtful, stale, later, done, stale]);
    const messages = historyOf(await ask());
    messages.push({ ...(await ask({ messages })), role: "assistant" }, prompt);
    await ask({ messages });
    expect(requests.map(({ text }) => text.match(/sig-\d/g))).toEqual([null, ["sig-1"], null, ["sig-2"]]);
    await expect(ask({ messages })).rejects.toMatchObject({ kind: "invalid_request" });
    expect(requests).toHaveLength(6);
  });

  test("retries an overload or a cut stream, and knows an overflow and a cut reply", async () => {
    const { ask, events } = await anthropic([
      emits({ type: "error", error: { type: "overloaded_error", message: "Overloaded" } }),
      emits({ type: "message_start", message: {} }),
      messagesReply([textBlock("Half")], "max_tokens"),
      refuses(400, { type: "error", error: { message: "prompt is too long: 200001 tokens > 200000 maximum" } }),
    ]);
    expect(await ask()).toMatchObject({ text: "Half", truncated: true });
    expect(events.filter(({ type }) => type === "model_retry")).toHaveLength(2);
    expect(await ask().catch(isContextOverflow)).toBe(true);
  });
});

describe("Responses", () => {
  const thought = {
    type: "reasoning",
    id: "rs_1",
    summary: [{ type: "summary_text", text: "Hm." }],
    encrypted_content: "sealed",
  };
  const call = { type: "function_call", id: "fc_1", call_id: "call_1", name: "read", arguments: '{"path":"a"}' };

  test("stores nothing at the provider, and sends reasoning and phases back", async () => {
    const items = [
      thought,
      { type: "reasoning", id: "rs_unsealed", summary: [] },
      messageItem("Looking.", { id: "msg_1", phase: "commentary" }),
      call,
    ];
    const connection = { cacheKey: "s1", settings: { reasoning_effort: "low" } };
    const { ask, requests } = await provider([responsesReply(items)], { protocol: "responses" }, connection);
    const reply = await ask({ tools });
    expect(reply).toMatchObject({ text: "Looking.", reasoning: "Hm." });
    await ask({ tools, messages: historyOf(reply), maxOutputTokens: 99 });
    const [first, { body, text, incoming }] = requests;
    expect(incoming.url).toBe("/v1/responses");
    expect(body).toMatchObject({
      store: false,
      include: ["reasoning.encrypted_content"],
      prompt_cache_key: "s1",
      reasoning: { effort: "low" },
      max_output_tokens: 99,
      tools: [{ type: "function", name: "read", strict: false }],
      input: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "Hello" },
        thought,
        { id: "msg_1", role: "assistant", phase: "commentary", content: [{ type: "output_text", text: "Looking." }] },
        call,
        { type: "function_call_output", call_id: "call_1", output: "Read." },
      ],
    });
    expect(text.startsWith(first.text.slice(0, first.text.indexOf('],"store"')))).toBe(true);
  });

  test("tells a cut reply from a withheld or a failed one", async () => {
    const cut = (reason: string) =>
      responsesReply([messageItem("Half")], "response.incomplete", { incomplete_details: { reason } });
    const failed = responsesReply([], "response.failed", {
      error: { code: "context_length_exceeded", message: "Too long." },
    });
    const { ask } = await provider([cut("max_output_tokens"), cut("content_filter"), failed], {
      protocol: "responses",
    });
    expect(await ask()).toMatchObject({ text: "Half", truncated: true });
    await expect(ask()).rejects.toMatchObject({ kind: "filtered", usage: { output_tokens: 5 } });
    await expect(ask()).rejects.toMatchObject({ kind: "context_overflow" });
  });

  test("drops to Chat Completions where a server lacks it, and stays there", async () => {
    const { ask, requests, events } = await provider([refuses(404, "Not found"), says("Hi.")], {
      protocol: "responses",
    });
    expect([(await ask()).text, (await ask()).text]).toEqual(["Hi.", "Hi."]);
    expect(requests.map(({ incoming }) => incoming.url)).toEqual([
      "/v1/responses",
      "/v1/chat/completions",
      "/v1/chat/completions",
    ]);
    expect(events.map(({ type }) => type)).not.toContain("model_retry");
  });

  test("stops asking for encrypted reasoning from a deployment that has none", async () => {
    const refusal = refuses(400, { error: { message: "Encrypted content is not supported with this model." } });
    const { ask, requests } = await provider([refusal, responsesReply([messageItem("Hi.")])], {
      protocol: "responses",
    });
    expect([(await ask()).text, (await ask()).text]).toEqual(["Hi.", "Hi."]);
    expect(requests.map(({ body }) => "include" in body)).toEqual([true, false, false]);
  });

  test("stops asking for summaries of the reasoning from an account that gets none", async () => {
    const message = "Your organization must be verified to generate reasoning summaries.";
    const { ask, requests } = await provider(
      [refuses(400, { error: { message } }), responsesReply([messageItem("Hi.")])],
      { protocol: "responses" },
      { settings: { reasoning_effort: "low" } },
    );
    expect([(await ask()).text, (await ask()).text]).toEqual(["Hi.", "Hi."]);
    const [first, ...later] = requests.map(({ body }) => body.reasoning);
    expect([first, later]).toEqual([{ effort: "low", summary: "auto" }, [{ effort: "low" }, { effort: "low" }]]);
  });

  test.each([
    ["Too much media: 0 document pages + 102 images > 100", ["OLD NEW", "NEW", "NEW NEXT"]],
    ["messages.2.content.0.image.source.base64.data: dimensions exceed 8000 pixels", ["OLD NEW", "NEW", "", "NEXT"]],
  ])("leaves out earlier images, and if need be the new ones, after: %s", async (message, sent) => {
    const refusals = Array(sent.length - 2).fill(refuses(400, { error: { message } }));
    const { ask, requests } = await provider([...refusals, done], { protocol: "anthropic" });
    const turn = (base64: string) => [
      { role: "assistant", text: "Show me.", reasoning: "", tool_calls: [] },
      { role: "user", text: "Here.", images: [{ ...image, base64 }] },
    ];
    const messages: any[] = [prompt, ...turn("OLD"), ...turn("NEW")];
    await ask({ messages });
    await ask({ messages: [...messages, ...turn("NEXT")] });
    expect(requests.map(({ text }) => text.match(/OLD|NEW|NEXT/g)?.join(" ") ?? "")).toEqual(sent);
    expect(requests[1].text).toContain("An image is left out: the provider refused");
  });

  test("asks again when Gemini has dropped a malformed call", async () => {
    const dropped = streams(chunk({}, "function_call_filter: MALFORMED_FUNCTION_CALL"));
    const { ask } = await provider([dropped, says("Hi.")]);
    expect((await ask()).text).toBe("Hi.");
  });

  const signedCall = {
    id: "functions.read:0",
    function: { name: "read", arguments: "{}" },
    extra_content: { signature: "sealed" },
  };
  const writers = {
    chat: streams(chunk({ reasoning_content: "Hm.", tool_calls: [signedCall] }, "tool_calls")),
    responses: responsesReply([thought, call]),
    anthropic: messagesReply([thinkingBlock("Hm.", "sealed"), callBlock("toolu_1", "read", {})]),
  };

  test.each(Object.keys(writers))(
    "reasoning from %s goes to no other address or model, in any protocol",
    async (from) => {
      const own = await provider([writers[from]], { protocol: from });
      const messages = historyOf(JSON.parse(JSON.stringify(await own.ask())));
      await asker({ base_url: own.url, protocol: from }).ask({ messages });
      expect(own.requests[1].text).toContain("sealed");
      await asker({ base_url: own.url, protocol: from }, { name: "openai/other" }).ask({ messages });
      const sent = [own.requests[2].text];
      for (const [protocol, answer] of Object.entries(writers)) {
        const other = await provider([answer], { protocol });
        await other.ask({ messages });
        sent.push(other.requests[0].text);
        if (protocol === "anthropic") expect(other.requests[0].body.messages[1].content[0].id).toMatch(/^[\w-]+$/);
      }
      for (const text of sent) expect(text).not.toMatch(/sealed|Hm\.|rs_1|fc_1/);
    },
  );
});

describe("Chat Completions", () => {
  const foreign = historyOf({ text: "", reasoning: "", tool_calls: [{ id: "c1", name: "read", arguments: "{}" }] });
  const unsigned = { extra_content: { google: { thought_signature: "skip_thought_signature_validator" } } };

  test.each([
    ["step/m", "low", { reasoning_effort: "low", temperature: 0.2 }],
    ["deepseek/m", "none", { thinking: { type: "disabled" }, messages: [{}, {}, { reasoning_content: " " }, {}] }],
    ["glm/m", "high", { thinking: { type: "enabled", clear_thinking: false } }],
    ["glm/m", "none", { thinking: { type: "disabled" } }],
    ["kimi/kimi-k2.6", "none", { thinking: { type: "disabled" } }],
    ["kimi/kimi-k3", "low", { reasoning_effort: "low" }],
    ["qwen/m", "none", { enable_thinking: false }],
    ["gemini/m", "low", { reasoning_effort: "low", messages: [{}, {}, { tool_calls: [unsigned] }, {}] }],
    ["openrouter/anthropic/m", "high", { reasoning: { effort: "high" }, cache_control: { type: "ephemeral" } }],
  ])("%s is asked in its provider's way", async (name, reasoning_effort, fields) => {
    const { ask, requests } = await provider(
      [says("Hi.")],
      {},
      { name, settings: { reasoning_effort, temperature: 0.2 } },
    );
    await ask({ messages: foreign });
    expect(requests[0].body).toMatchObject(fields);
  });

  test.each([{ prompt_cache_hit_tokens: 7 }, { cached_tokens: 7 }])("reads cache hits from %j", async (hits) => {
    const { ask } = await provider([
      streams({ ...chunk({ content: "Hi." }, "stop"), usage: { prompt_tokens: 9, ...hits } }),
    ]);
    expect((await ask()).usage.cached_tokens).toBe(7);
  });

  test("a model that refuses images is told that one was left out", async () => {
    const blind = refuses(400, { error: { message: "unknown variant `image_url`, expected `text`" } });
    const { ask, requests } = await provider([blind, says("Hi.")]);
    await ask({ messages: [{ ...prompt, images: [image] }] });
    expect(requests[1].body.messages[1].content).toMatch(/^Hello\n\(An image is left out/);
  });
});
