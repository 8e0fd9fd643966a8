import { z } from "zod";
import type { Tool, ToolOutput } from "../../tools/tool.ts";
import { inputsOf, namesOf, rewritten } from "./call-views.ts";
import type { Dispatch } from "./dispatch.ts";
import { together } from "./reply.ts";

interface HookedCall {
  id: string;
  tool: Tool;
  args: unknown;
}

type Verdict = { refusal: string } | { args: unknown; asks?: string; isRewritten?: boolean };

/** The hooks around a tool call. A command that the user typed has none. */
export class CallHooks {
  constructor(private readonly dispatch: Dispatch) {}

  /** Whatever this gives, policy judges it next. */
  async before(call: HookedCall): Promise<Verdict> {
    const { id, tool, args } = call;
    const { verdicts } = this.state.hooks;
    // A person may have been asked about the call as it was rewritten before a takeover.
    if (!verdicts.has(id)) {
      const refusal = await this.consult(call);
      if (refusal) return { refusal: `Blocked by a hook: ${refusal}` };
    }
    const { asks, arguments: changed } = verdicts.get(id) ?? {};
    if (changed === undefined) return { args, asks };
    return { args: tool.parameters.parse(JSON.parse(changed)), asks, isRewritten: true };
  }

  /** Gives what the model reads after the call's own output. */
  async after(call: HookedCall, { output, failed }: ToolOutput): Promise<string[]> {
    const event = failed ? "PostToolUseFailure" : "PostToolUse";
    const hooks = this.find(event, call.tool);
    const changed = this.state.hooks.verdicts.get(call.id)?.arguments;
    const note = changed === undefined ? [] : [`[A hook changed the arguments to ${changed.slice(0, 2000)}]`];
    if (hooks.length === 0) return note;
    const result = failed ? { error: output } : { tool_response: { success: true, stdout: output, stderr: "" } };
    const replies = [];
    for (const fields of this.fieldsOf(call)) replies.push(await this.dispatch.askAll(hooks, { ...fields, ...result }));
    const { blocks, context, message, stops } = together(replies);
    this.dispatch.log(event, { call_id: call.id, message, stops });
    return [...note, ...[blocks, context].flatMap((text) => (text ? `[A hook says: ${text}]` : []))];
  }

  private get state() {
    return this.dispatch.extensions.parts.journal.state;
  }

  private find(event: "PreToolUse" | "PostToolUse" | "PostToolUseFailure", tool: Tool) {
    const hasNone = this.dispatch.extensions.code.length === 0 || this.state.conversation.isUsersStep;
    return hasNone ? [] : this.dispatch.find(event, namesOf(tool));
  }

  private fieldsOf({ id, tool, args }: HookedCall) {
    const inputs = inputsOf(tool, args, this.dispatch.extensions.parts.cwd);
    return inputs.map((tool_input) => ({ tool_name: namesOf(tool)[0], tool_input, tool_use_id: id }));
  }

  /** Gives the reason, if the call may not run. */
  private async consult(call: HookedCall): Promise<string | undefined> {
    const { id, tool, args } = call;
    if (this.state.hooks.stops) return this.state.hooks.stops;
    const hooks = this.find("PreToolUse", tool);
    if (hooks.length === 0) return undefined;
    try {
      const { value, blocks, stops, asks, context, message } = await this.dispatch.askGuards(
        hooks,
        args,
        (args) => this.fieldsOf({ id, tool, args }),
        (args, { input }, fields) =>
          input ? tool.parameters.parse(rewritten(tool, args, Reflect.get(fields, "tool_input"), input)) : args,
      );
      const changed = value === args ? undefined : JSON.stringify(value);
      const refusal = blocks ?? stops;
      // A refusal is logged as the call's result, and must not be taken for a verdict that lets it run.
      const verdict = refusal ? {} : { call_id: id, asks, arguments: changed };
      this.dispatch.log("PreToolUse", { ...verdict, context, message, stops });
      return refusal;
    } catch (error) {
      if (!(error instanceof z.ZodError)) throw error;
      return `it rewrote the arguments into some that do not fit ${tool.name}.\n${z.prettifyError(error)}`;
    }
  }
}
