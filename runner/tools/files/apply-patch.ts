import { z } from "zod";
import { defineTool } from "../tool.ts";
import { callFiles, TextArgument } from "./call.ts";
import { parsePatch, pathsOf } from "./patch/parse.ts";

export const applyPatch = defineTool({
  name: "apply_patch",
  description: `Change several files at once, all or nothing. Give a unified diff, or this format with about 3 lines of context:
*** Begin Patch
*** Add File: path
+line
*** Update File: path
*** Move to: optional new path
@@ optional earlier line, such as the function's first
 context
-old
+new
*** Delete File: path
*** End Patch`,
  parameters: z.object({ patch: TextArgument }),
  effect: "edit",
  subject({ patch }) {
    try {
      return { paths: pathsOf(parsePatch(patch)) };
    } catch {
      // It touches nothing: `run` fails on the same error, and reports it.
      return { paths: [] };
    }
  },
  run: async ({ patch }, context) => callFiles("patchFiles", { changes: parsePatch(patch) }, context),
});
