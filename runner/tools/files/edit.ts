import { z } from "zod";
import { defineTool } from "../tool.ts";
import { callFiles, PathArgument, TextArgument } from "./call.ts";

export const edit = defineTool({
  name: "edit",
  description:
    "Replace text in a file. Copy old_string exactly, without read's line numbers, and with enough context to be unique unless replace_all is set. Line endings are kept.",
  parameters: z.object({
    path: PathArgument,
    old_string: TextArgument,
    new_string: TextArgument,
    replace_all: z.boolean().optional(),
  }),
  effect: "edit",
  subject: ({ path }) => ({ paths: [path] }),
  run: ({ path, old_string, new_string, replace_all }, context) =>
    callFiles("editFile", { path, oldText: old_string, newText: new_string, replaceAll: replace_all }, context),
});
