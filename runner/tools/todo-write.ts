import { z } from "zod";
import { Todo } from "../../protocol/events.ts";
import { defineTool } from "./tool.ts";

export const todoWrite = defineTool({
  name: "todo_write",
  description:
    "Show the user your plan for a task of several steps. Send the whole list each time, with one item in_progress.",
  parameters: z.object({ todos: z.array(Todo).max(100) }),
  effect: "read",
  async run({ todos }, { emit }) {
    emit({ type: "todos", todos });
    return { output: `${todos.filter(({ status }) => status === "done").length} of ${todos.length} done.` };
  },
});
