import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { inPieces, provider, sse } from "./provider.ts";

const folder = join(import.meta.dirname, "../../../shared/provider-streams/chat");
const weather = (id: unknown, text: string) => [{ id, name: "weather", arguments: text }];
const place = '{"location": "San Francisco"}';

/** Text, reasoning, calls, and the input, output, cached and reasoning tokens. */
const expected: Record<string, [string, unknown, unknown[], number[]]> = {
  "azure-model-router.1.jsonl": ["Capital of Denmark.", "", [], [15, 78, 0, 64]],
  "deepseek-tool-call.jsonl": [
    "",
    expect.stringMatching(/^The user is asking .{100,}"San Francisco"\.$/s),
    weather(expect.stringMatching(/^call_00_\w+$/), place),
    [339, 83, 320, 39],
  ],
  "groq-tool-call.jsonl": ["", "", weather("tk85n1k4m", "{}"), [210, 15, 0, 0]],
  "mistral-reasoning.jsonl": [
    "2 + 2 = 4",
    expect.stringMatching(/^The user is asking for .*=4\.$/),
    [],
    [10, 46, 0, 0],
  ],
  "mistral-tool-call.jsonl": ["", "", weather("gSIMJiOkT", place), [124, 22, 0, 0]],
  "moonshotai-stream.jsonl": ["Hello!", "Thinking aloud. ", [], [9, 12, 0, 7]],
};

describe.skipIf(!existsSync(folder))("streams recorded from providers", () => {
  test("each has its expectation", () => expect(readdirSync(folder).sort()).toEqual(Object.keys(expected)));

  test.each(Object.entries(expected))("%s, cut anywhere", async (file, [text, reasoning, tool_calls, counts]) => {
    const stream = sse(...readFileSync(join(folder, file), "utf8").trim().split("\n"), "[DONE]");
    const cuts = fc.sample(fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1 }), { seed: 2, numRuns: 8 });
    const { ask } = await provider(cuts.map((sizes) => inPieces(stream, sizes)));
    const [input_tokens, output_tokens, cached_tokens, reasoning_tokens] = counts;
    const usage = { input_tokens, output_tokens, cached_tokens, reasoning_tokens };
    for (const _ of cuts) expect(await ask()).toMatchObject({ text, reasoning, tool_calls, usage, truncated: false });
  });
});
