import { z } from "zod";
import { LanguageServer } from "../../../protocol/project.ts";
import { codeLimits } from "../../toolbox/code/limits.ts";
import { unlessAborted } from "../../unless-aborted.ts";
import { PathArgument } from "../files/call.ts";
import { defineTool, type Tool, type ToolContext } from "../tool.ts";
import { callCode } from "./call.ts";

/** By a call's arguments: the server whose command was put to the permission rules. No other is ever started. */
const judged = new WeakMap<object, LanguageServer>();

/** The sandboxes that may have a server running. In any other, an edit costs nothing more. */
const served = new WeakSet<ToolContext["sandbox"]>();

export const diagnostics = defineTool({
  name: "diagnostics",
  description:
    "Get a file's type errors and warnings from a language server. From then on, each edit reports the errors that it adds.",
  parameters: z.object({ path: PathArgument }),
  // A server may write files, but what needs permission is its command, which `commandFor` finds.
  effect: "execute",
  onDemand: true,
  subject: () => ({ command: "" }),
  async commandFor(args, { sandbox, journal, cwd, deniedPaths, signal }) {
    const input = { ...args, cwd, deniedPaths, configured: journal.state.project.language_servers ?? [] };
    const server = await sandbox.call("serverToStart", input, LanguageServer.nullable(), { signal });
    if (server) judged.set(args, server);
    return server?.command;
  },
  async run(args, context) {
    const start = judged.get(args);
    if (start) served.add(context.sandbox);
    return { output: (await callCode("diagnose", { ...args, start }, context)).output };
  },
});

/** The toolbox keeps to the limit itself, but is not trusted to. */
const PATIENCE_MS = (codeLimits.editSeconds + 2) * 1000;

/** Adds to an editing tool's result the errors that a running language server finds new. */
export const reportingNewErrors = (tool: Tool): Tool => ({
  ...tool,
  async run(args, context) {
    if (!served.has(context.sandbox)) return tool.run(args, context);
    const paths = tool.subject?.(args).paths ?? [];
    const check = (moment: "beforeEdit" | "afterEdit") => {
      const checking = callCode("checkEdit", { moment, paths }, context);
      // Whatever becomes of the check, the edit stands, and its result must say so.
      return unlessAborted(checking, AbortSignal.timeout(PATIENCE_MS)).catch(() => undefined);
    };
    await check("beforeEdit");
    const result = await tool.run(args, context);
    const report = (await check("afterEdit"))?.output;
    return report ? { ...result, output: `${result.output}\n${report}` } : result;
  },
});
