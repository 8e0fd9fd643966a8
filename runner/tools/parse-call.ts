import { z } from "zod";
import { messageOf } from "../../protocol/errors.ts";
import type { ToolCall } from "../../protocol/events.ts";
import { toolsByName } from "./catalogue.ts";
import type { Tool } from "./tool.ts";

/** The tool and its checked arguments, or what the model must change. */
export function parseCall(call: ToolCall): { tool: Tool; args: unknown } | { problem: string } {
  const tool = toolsByName.get(call.name);
  if (!tool) {
    return {
      problem: `There is no tool named ${JSON.stringify(call.name)}. Use one of: ${[...toolsByName.keys()].join(", ")}.`,
    };
  }
  let json: unknown;
  try {
    json = JSON.parse(call.arguments.trim() || "{}");
  } catch (error) {
    return {
      problem: `Nothing was run: the arguments are not valid JSON (${messageOf(error)}). If they were cut off, send the call again in smaller pieces.`,
    };
  }
  // Models often write null for an argument that they mean to leave out.
  const given =
    json && typeof json === "object"
      ? Object.fromEntries(Object.entries(json).filter(([, value]) => value !== null))
      : json;
  const parsed = tool.parameters.safeParse(given);
  if (parsed.success) return { tool, args: parsed.data };
  return {
    problem: `Nothing was run: the arguments do not fit ${tool.name}. Correct them and call it again.\n${z.prettifyError(parsed.error)}`,
  };
}
