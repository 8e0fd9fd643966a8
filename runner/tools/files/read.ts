import { z } from "zod";
import { defineTool } from "../tool.ts";
import { callFiles, PathArgument } from "./call.ts";

export const read = defineTool({
  name: "read",
  description:
    "Read a file as numbered lines (number, tab, text), up to 2000 at a time. Also lists a folder and shows PNG, JPEG, GIF and WebP images.",
  parameters: z.object({
    path: PathArgument,
    offset: z.int32().min(0).optional().describe("First line, from 1"),
    limit: z.int32().min(1).optional().describe("Number of lines"),
  }),
  effect: "read",
  subject: ({ path }) => ({ paths: [path] }),
  run: ({ path, offset, limit }, context) => callFiles("readPath", { path, offset: offset || 1, limit }, context),
});
