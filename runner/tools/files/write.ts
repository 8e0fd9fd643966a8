import { z } from "zod";
import { defineTool } from "../tool.ts";
import { callFiles, PathArgument, TextArgument } from "./call.ts";

export const write = defineTool({
  name: "write",
  description: "Create a file and its folders, or replace all of a file. To change part of one, use edit.",
  parameters: z.object({ path: PathArgument, content: TextArgument }),
  effect: "edit",
  subject: ({ path }) => ({ paths: [path] }),
  run: (args, context) => callFiles("writeFile", args, context),
});
