import { expect, test } from "vitest";
import { z } from "zod";
import { fileTools } from "../../runner/tools/files/index.ts";
import { todoWrite } from "../../runner/tools/todo-write.ts";
import { runTool, toolNamed } from "./workspace.ts";

test("the definitions, sent with every request, stay under 4 KB", () => {
  const definitions = [...fileTools, todoWrite].map(({ name, description, parameters }) => ({
    name,
    description,
    parameters: { ...z.toJSONSchema(parameters), $schema: undefined },
  }));
  expect(JSON.stringify(definitions).length).toBeLessThan(4000);
});

test("a search's subject is its folder", () => {
  expect(toolNamed("glob").subject!({ pattern: "*" })).toEqual({ paths: ["."] });
  expect(toolNamed("grep").subject!({ pattern: "a", path: "src" })).toEqual({ paths: ["src"] });
});

test("what a toolbox sends is capped and checked", async () => {
  const answering = (answer: object) =>
    runTool("read", { path: "f" }, { sandbox: { call: async (_name, _input, schema) => schema.parse(answer) } });
  const { output } = await answering({ output: `\ud800${"x".repeat(2 ** 20)}` });
  expect([output.length < 53_000, output.isWellFormed()]).toEqual([true, true]);
  for (const base64 of ["not base64!", "AAAA".repeat(2 ** 21)]) {
    await expect(answering({ output: "", images: [{ media_type: "image/png", base64 }] })).rejects.toThrow(z.ZodError);
  }
});

test("todo_write emits the list", async () => {
  const todos = [
    { text: "Find it", status: "done" },
    { text: "Fix it", status: "in_progress" },
  ] as any;
  const events: unknown[] = [];
  expect(await todoWrite.run({ todos }, { emit: (event) => events.push(event) } as any)).toEqual({
    output: "1 of 2 done.",
  });
  expect(events).toEqual([{ type: "todos", todos }]);
});
