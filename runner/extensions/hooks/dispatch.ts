import { messageOf } from "../../../protocol/errors.ts";
import type { EventOf } from "../../../protocol/events.ts";
import type { Hook, HookEvent } from "../../../protocol/extensions.ts";
import type { PermissionMode } from "../../../protocol/policy.ts";
import type { JobExtensions } from "../job-extensions.ts";
import { type Program, runProgram } from "../run-program.ts";
import { matches } from "./call-views.ts";
import { failure, isGuard, type Reply, replyOf, together } from "./reply.ts";

type Runnable = Hook & Program;

const MODES: Record<PermissionMode, string> = {
  "read-only": "plan",
  default: "default",
  "accept-edits": "acceptEdits",
  auto: "bypassPermissions",
};

/** Finds the hooks of an event, runs them in the sandbox, and logs what they said. */
export class Dispatch {
  constructor(readonly extensions: JobExtensions) {}

  /** `names` are what a matcher is tried on. Without them, every hook of the event matches. */
  find(event: HookEvent, names?: string[]): Runnable[] {
    return this.extensions.code.flatMap(({ hooks, files }) =>
      hooks
        .filter((hook) => hook.event === event && (!names || matches(hook.matcher, names)))
        .map((hook) => ({ ...hook, files })),
    );
  }

  async ask(hook: Runnable, fields: object): Promise<Reply> {
    const { job, journal, cwd, environment, signal } = this.extensions.parts;
    const permission_mode = MODES[journal.state.run.settings?.mode ?? "default"];
    const input = { session_id: job.session_id, cwd, permission_mode, hook_event_name: hook.event, ...fields };
    // A sandbox that cannot start ends the run with its own error.
    await environment;
    try {
      return replyOf(hook, await runProgram(this.extensions, hook, input, isGuard(hook)));
    } catch (error) {
      signal.throwIfAborted();
      return failure(hook, `could not run: ${messageOf(error)}`);
    }
  }

  async askAll(hooks: Runnable[], fields: object): Promise<Reply> {
    const replies = [];
    for (const hook of hooks) replies.push(await this.ask(hook, fields));
    return together(replies);
  }

  /**
   * Each guard sees what those before it made of `given`, and those that saw an earlier form see the last one too. So
   * no hook can slip something past another by rewriting it.
   */
  async askGuards<Value>(
    hooks: Runnable[],
    given: Value,
    fieldsOf: (value: Value) => object[],
    rewrite: (value: Value, reply: Reply, fields: object) => Value,
  ): Promise<Reply & { value: Value }> {
    const replies: Reply[] = [];
    const isRefused = () => replies.some(({ blocks, stops }) => blocks ?? stops);
    let value = given;
    let outdated = 0;
    for (const [index, hook] of hooks.entries()) {
      for (const fields of fieldsOf(value)) {
        if (isRefused()) break;
        const reply = await this.ask(hook, fields);
        replies.push(reply);
        const next = rewrite(value, reply, fields);
        if (JSON.stringify(next) !== JSON.stringify(value)) [value, outdated] = [next, index];
      }
    }
    for (const fields of outdated && !isRefused() ? fieldsOf(value) : []) {
      const { blocks, asks, stops, message } = await this.askAll(hooks.slice(0, outdated), fields);
      replies.push({ blocks, asks, stops, message });
    }
    return { ...together(replies), value };
  }

  /** An event that says nothing is logged only if it must be remembered that the hook `ran`. */
  log(hook: HookEvent, said: Omit<EventOf<"hook_ran">, "type" | "hook">, { ran = false } = {}): void {
    const { call_id: _call, ...substance } = said;
    if (ran || Object.values(substance).some((value) => value !== undefined))
      this.extensions.parts.journal.emit({ type: "hook_ran", hook, ...said });
  }
}
