import { expect, onTestFinished, test } from "vitest";
import type { Message } from "../../runner/models/model.ts";
import { scriptedModel } from "../support/model.ts";
import { asker } from "./asker.ts";

test("the scripted model plays its turns, and is as strict as a provider", async () => {
  const model = await scriptedModel([
    { reasoning: "Look.", calls: [{ name: "read", arguments: { path: "a" } }] },
    (request) => ({ text: `It says ${request.messages.at(-1)!.content}` }),
  ]);
  onTestFinished(model.close);
  const { ask } = asker({ base_url: model.url, api_key: model.env.OPENAI_API_KEY });
  const first = await ask();
  expect(first).toMatchObject({ reasoning: "Look.", tool_calls: [{ name: "read", arguments: '{"path":"a"}' }] });

  const call: Message = { role: "assistant", ...first };
  const result: Message = { role: "tool", call_id: first.tool_calls[0]!.id, text: "hello" };
  expect((await ask({ messages: [call, result] })).text).toBe("It says hello");
  expect(model.toolResults()).toEqual(["hello"]);
  await expect(ask({ messages: [call] })).rejects.toThrow(/400.*have no result/);
  await expect(ask({ messages: [result] })).rejects.toThrow(/400.*no such call/);
  await expect(asker({ base_url: model.url, api_key: "wrong" }).ask()).rejects.toThrow(/401/);
});
