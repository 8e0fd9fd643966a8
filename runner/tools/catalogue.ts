import { z } from "zod";
import type { ToolSchema } from "../models/model.ts";
import { fileTools } from "./files/index.ts";
import { shellTools } from "./shell/index.ts";
import { todoWrite } from "./todo-write.ts";
import type { Tool } from "./tool.ts";

const tools: Tool[] = [...shellTools, ...fileTools, todoWrite];

export const toolsByName: ReadonlyMap<string, Tool> = new Map(tools.map((tool) => [tool.name, tool]));

export const mayWrite = (name: string) => (toolsByName.get(name)?.effect ?? "read") !== "read";

export const toolSchemas: readonly ToolSchema[] = tools.map(({ name, description, parameters }) => {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(parameters, {
    io: "input",
    // zod gives every integer this bound, which tells the model nothing.
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return { name, description, parameters: schema };
});
