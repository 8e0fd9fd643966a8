import type {
  AgentContext,
  AvailableCommand,
  ContentBlock,
  SessionModeState,
  SessionUpdate,
  StopReason,
} from "@agentclientprotocol/sdk";
import type { Client } from "../../protocol/client.ts";
import { compactsIn } from "../../protocol/compact.ts";
import type { StreamEvent } from "../../protocol/events.ts";
import { PermissionMode } from "../../protocol/policy.ts";
import { modeMeanings } from "../../protocol/remarks.ts";
import type { Session } from "../../protocol/sessions.ts";
import { UsageError } from "../exit.ts";
import type { TaskOptions } from "../run/task.ts";
import { type Ending, Thread } from "../run/thread.ts";
import { keepAlias } from "./aliases.ts";
import type { Paths } from "./paths.ts";
import { promptOf } from "./prompt.ts";
import { Questions } from "./questions.ts";
import { aside, Updates } from "./updates.ts";

interface SessionParts {
  editor: AgentContext;
  /** The editor's id for it. */
  sessionId: string;
  client: Client;
  options: TaskOptions & { cwd: string };
  paths: Paths;
  mode: PermissionMode;
}

function stopReasonOf({ status, reason, error }: Ending): StopReason {
  if (status === "finished") return "end_turn";
  if (reason === "step_limit") return "max_turn_requests";
  if (reason === "token_limit") return "max_tokens";
  if (status === "cancelled" && !error) return "cancelled";
  throw new Error(error ?? `The run failed (${reason}).`);
}

/** One session, as an editor sees it. */
export class EditorSession {
  private mode: PermissionMode;
  private readonly thread: Thread;
  private readonly updates: Updates;
  private readonly questions: Questions;
  /** The editor's own prompts that have not come back through the log. It shows those itself. */
  private unheard = 0;
  private turns = 0;
  private cancels = 0;

  constructor(private readonly parts: SessionParts) {
    const { client, options, paths } = parts;
    this.mode = parts.mode;
    this.thread = new Thread(client, options, {
      hear: (event, isReplayed) => this.hear(event, isReplayed),
      tell: (text) => this.send(aside(text)),
    });
    this.updates = new Updates(this.thread.dialogue, paths, options.remote !== undefined);
    this.questions = new Questions({ ...parts, thread: this.thread, send: (updates) => this.send(updates) });
  }

  get modes(): SessionModeState {
    const availableModes = Object.entries(modeMeanings()).map(([id, description]) => ({ id, name: id, description }));
    return { currentModeId: this.mode, availableModes };
  }

  /** Resolves when the whole log has been sent. A run under way, or one that others use, keeps its mode. */
  async load(session: Session): Promise<void> {
    const { thread } = this;
    const { remote, auto, mode } = this.parts.options;
    await thread.open(session);
    if (thread.isActive || (remote && !auto && !mode)) this.mode = thread.dialogue.settings?.mode ?? this.mode;
  }

  /** For what an editor can take only once it has been told of the session. */
  begin(own: AvailableCommand[], problems: string[]): void {
    const compact = { name: "compact", description: "Summarise the conversation", input: { hint: "what to keep" } };
    const pull = { name: "pull", description: "Merge the session's changes into this directory" };
    const pulls = this.thread.session ? !this.thread.isDelivered : this.parts.options.remote;
    const availableCommands = [compact, ...(pulls ? [pull] : []), ...own];
    this.send([{ sessionUpdate: "available_commands_update", availableCommands }]);
    this.send(problems.flatMap(aside));
    this.questions.refresh();
  }

  async prompt(blocks: ContentBlock[]): Promise<StopReason> {
    const { thread, cancels } = this;
    const { text, images } = promptOf(blocks, this.parts.paths);
    if (text.trim() === "/pull") {
      this.send(aside(await thread.pull()));
      return "end_turn";
    }
    const compacts = compactsIn(text);
    if (compacts && !thread.session) throw new UsageError("There is nothing to summarise yet.");
    this.turns += 1;
    try {
      const ending = await thread.ended(await this.submit({ text, images, compacts }));
      if (ending.changed_files.length && !thread.isDelivered) this.send(aside("Send /pull to get the changes."));
      return this.cancels > cancels ? "cancelled" : stopReasonOf(ending);
    } catch (error) {
      // The protocol wants this answer to a cancel, whatever it broke off.
      if (this.cancels > cancels) return "cancelled";
      throw error;
    } finally {
      this.turns -= 1;
    }
  }

  cancel(): Promise<void> {
    this.cancels += 1;
    return this.thread.cancel();
  }

  async setMode(name: string): Promise<void> {
    const { data: mode } = PermissionMode.safeParse(name);
    if (!mode) throw new UsageError(`There is no mode ${name}. Choose from: ${PermissionMode.options.join(", ")}.`);
    const before = this.mode;
    // A prompt that is sent meanwhile must not get the old one.
    this.mode = mode;
    if (!this.turns && !this.thread.isActive) return;
    await this.thread.setMode(mode).catch((error) => {
      this.mode = before;
      throw error;
    });
  }

  close(): Promise<void> {
    this.questions.close();
    return this.thread.close();
  }

  private async submit(prompt: Parameters<Thread["send"]>[0]): Promise<number> {
    const { thread } = this;
    const isFirst = !thread.session;
    this.unheard += 1;
    const seq = await thread
      .send(prompt, { mode: this.mode, model: thread.dialogue.settings?.model })
      .catch((error) => {
        this.unheard = Math.max(0, this.unheard - 1);
        throw error;
      });
    if (isFirst && thread.session) keepAlias(this.parts.sessionId, thread.session.id, this.parts.options.cwd);
    return seq;
  }

  private hear(event: StreamEvent, isReplayed: boolean): void {
    const updates = this.updates.of(event, { isReplayed, readsDisk: !isReplayed && this.thread.isDelivered });
    const isOwn = event.type === "prompt" && this.unheard > 0;
    if (isOwn) this.unheard -= 1;
    else this.send(updates);
    if (event.type === "run_finished" && event.error && !this.turns) this.send(aside(event.error));
    if (isReplayed) return;
    const mode = event.type === "mode_changed" ? event.mode : event.type === "prompt" && !isOwn && event.settings.mode;
    if (mode && mode !== this.mode) {
      this.mode = mode;
      this.send([{ sessionUpdate: "current_mode_update", currentModeId: mode }]);
    }
    this.questions.refresh();
  }

  private send(updates: SessionUpdate[]): void {
    const { editor, sessionId } = this.parts;
    // It fails only once the editor has gone, which ends the command.
    for (const update of updates) editor.notify("session/update", { sessionId, update }).catch(() => {});
  }
}
