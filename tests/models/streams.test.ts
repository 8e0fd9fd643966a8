import fc from "fast-check";
import { expect, test } from "vitest";
import { chunk, inPieces, provider, says, sse, streams } from "./provider.ts";

const call = (name: string | undefined, text: unknown, rest = {}) => ({ function: { name, arguments: text }, ...rest });
const callsOf = async (...deltas: object[][]) => {
  const { ask } = await provider([streams(...deltas.map((tool_calls) => chunk({ tool_calls })), chunk({}, "stop"))]);
  return (await ask()).tool_calls.map(({ id, name, arguments: text }) => [id, name, text]);
};

test("text is the same wherever the bytes are cut, with LF or CRLF", async () => {
  const stream = sse(
    chunk({ reasoning: "去" }),
    chunk({ content: "北京 " }),
    chunk({ content: "🚢" }, "stop"),
    "[DONE]",
  );
  const answers: any[] = [];
  const { ask } = await provider([(response) => answers.pop()(response)]);
  const cuts = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });
  await fc.assert(
    fc.asyncProperty(cuts, fc.constantFrom("\n", "\r\n"), async (sizes, newline) => {
      answers.push(inPieces(`\uFEFF: hello\n\n${stream}`.replaceAll("\n", newline), sizes));
      expect(await ask()).toMatchObject({ text: "北京 🚢", reasoning: "去" });
    }),
    { seed: 1, numRuns: 30, examples: [[[1], "\n"]] },
  );
});

test("deltas are passed on as they arrive, and never hold half an emoji", async () => {
  const pieces = ["a\ud83d", "\udea2b", "\udc00"].map((content) => chunk({ content }));
  const { ask, events } = await provider([streams(chunk({ reasoning_content: "hm" }), ...pieces, chunk({}, "stop"))]);
  expect((await ask()).text).toBe("a🚢b\ufffd");
  expect(events).toEqual([
    { type: "reasoning_delta", text: "hm" },
    ...["a", "🚢b", "\ufffd"].map((text) => ({ type: "text_delta", text })),
  ]);
});

test("interleaved calls are joined by index", async () => {
  expect(
    await callsOf(
      [call("read", "", { index: 0, id: "a" }), call("glob", '{"p":', { index: 1, id: "b" })],
      [call(undefined, '{"path":"x"}', { index: 0 })],
      [call("glob", '{"q":1}}', { index: 1, id: "b" })],
    ),
  ).toEqual([
    ["a", "read", '{"path":"x"}'],
    ["b", "glob", '{"p":{"q":1}}'],
  ]);
});

test.each([
  ["no index", { id: "a" }, { id: "b" }],
  ["no index and no id", {}, {}],
  ["one index", { id: "a", index: 0 }, { id: "b", index: 0 }],
  ["one id", { id: "a" }, { id: "a" }],
])("two whole calls with %s stay apart, though the finish reason is stop", async (_, first: any, second: any) => {
  expect(await callsOf([call("read", '{"n":1}', first)], [call("read", '{"n":2}', second)])).toEqual([
    [first.id ?? "", "read", '{"n":1}'],
    [second.id ?? "", "read", '{"n":2}'],
  ]);
});

test("a whole call after a broken one stays apart from it", async () => {
  expect(await callsOf([call("read", '{"n":', { id: "a" }), call("read", '{"n":2}', { id: "b" })])).toEqual([
    ["a", "read", '{"n":'],
    ["b", "read", '{"n":2}'],
  ]);
});

test("arguments that are absent or already an object become JSON text", async () => {
  expect(await callsOf([call("list_shells", "", { index: 0 }), call("read", { path: "x" }, { index: 1 })])).toEqual([
    ["", "list_shells", "{}"],
    ["", "read", '{"path":"x"}'],
  ]);
});

test("a reply cut at the output limit says so", async () => {
  const { ask } = await provider([streams(chunk({ content: "Half" }, "length")), says("Whole")]);
  expect(await ask()).toMatchObject({ text: "Half", truncated: true });
  expect(await ask()).toMatchObject({ text: "Whole", truncated: false });
});

test("usage is estimated from sizes when none is reported", async () => {
  const { ask, requests } = await provider([says("x".repeat(400))]);
  const { usage } = await ask({ messages: [{ role: "user", text: "y".repeat(4000) }] });
  expect(usage.output_tokens).toBe(100);
  expect(Math.abs(usage.input_tokens - requests[0]!.text.length / 4)).toBeLessThan(3);
});

test("reasoning that is counted only in the total is still output", async () => {
  const usage = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 115 };
  const { ask } = await provider([streams(chunk({ content: "a" }, "stop"), { usage })]);
  expect((await ask()).usage).toMatchObject({ input_tokens: 10, output_tokens: 105 });
});

test("a reply is whole without [DONE], and when the server stays open after it", async () => {
  const finished = chunk({ content: "ok" }, "stop");
  const { ask, requests } = await provider([
    (response) => response.end(sse(finished).trimEnd()),
    (response) => response.write(sse(finished, "[DONE]")),
  ]);
  expect([(await ask()).text, (await ask()).text, requests.length]).toEqual(["ok", "ok", 2]);
});
