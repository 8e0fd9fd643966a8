import type { Client } from "../../protocol/client.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { ApprovalAnswer, StreamEvent } from "../../protocol/events.ts";
import type { PlanAction } from "../../protocol/plan-steps.ts";
import { typedAs } from "../../protocol/plans.ts";
import type { PermissionMode } from "../../protocol/policy.ts";
import type { Session } from "../../protocol/sessions.ts";
import { loadConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { connect } from "../connect.ts";
import { named, SLASH_COMMAND } from "../extensions/commands.ts";
import { agentHome } from "../home.ts";
import { McpReports } from "../mcp/reports.ts";
import { answerIn } from "../run/approval-prompt.ts";
import { cancelAndWait } from "../run/cancel.ts";
import { modeIn } from "../run/mode.ts";
import { isDelivered, requireSameTree } from "../run/same-tree.ts";
import type { TaskOptions } from "../run/task.ts";
import { locateTree, type Tree } from "../tree/locate.ts";
import { Attachment } from "./attachment.ts";
import { commands, type SlashCommand } from "./commands/list.ts";
import { promptCommands } from "./commands/mcp.ts";
import { offerPlan } from "./commands/plan.ts";
import { findCommands } from "./commands/skills.ts";
import { t } from "./language.ts";
import { send } from "./send.ts";
import type { Surface } from "./surface.ts";
import { Transcript } from "./transcript.ts";
import type { Request } from "./view/approval.ts";
import { loadHighlighter } from "./view/markdown.ts";
import { yellow } from "./view/style.ts";

/** Attaching shows only the end of a log, so that it takes the same time however long the session is. */
const TAIL_EVENTS = 200;
/** Cycling passes through `auto`, and a run must not get that mode on the way. */
const MODE_SETTLE_MS = 500;

/** What the user has chosen and what they can do. It draws nothing: a surface shows it. */
export class App {
  readonly surface: Surface;
  readonly transcript: Transcript;
  config: Config = {};
  /** Absent where the directory cannot be a project. */
  tree: Tree | undefined;
  attachment: Attachment | undefined;
  mode: PermissionMode;
  model: string | undefined;
  isChat = false;
  isInterrupting = false;
  /** Ends when the directory has been sent, or gives the session that did not get it. */
  upload: Promise<string | undefined> | undefined;
  /** Commands that are found at run time, by what found them. Setting a key replaces its commands. */
  readonly addedCommands = new Map<string, SlashCommand[]>();
  readonly mcpReports = new McpReports();
  private outgoing: { text: string; seq: number }[] = [];
  private connection: Promise<Client> | undefined;
  private queue: Promise<void> = Promise.resolve();
  private modeTimer: NodeJS.Timeout | undefined;

  constructor(
    readonly options: TaskOptions,
    readonly exit: () => void,
    surfaceFor: (app: App) => Surface,
  ) {
    this.model = options.model;
    this.mode = modeIn(options) ?? "default";
    this.surface = surfaceFor(this);
    this.transcript = new Transcript(this.surface, options.remote !== undefined);
  }

  /** Messages that have not come back through the log yet. */
  get sending(): string[] {
    return this.outgoing.filter(({ seq }) => seq > (this.attachment?.heard ?? 0)).map(({ text }) => text);
  }

  /** A built-in command keeps its name. */
  get commands(): SlashCommand[] {
    const added = [...this.addedCommands.values()].flat();
    return [...commands, ...added.filter(({ name }) => !commands.some((own) => own.name === name))];
  }

  get isBusy(): boolean {
    const { attachment, sending } = this;
    return sending.length > 0 || (attachment?.isActive === true && !attachment.dialogue.isHeld);
  }

  get modelName(): string | undefined {
    return this.model ?? this.config.model ?? this.attachment?.dialogue.run?.model;
  }

  get approval(): Request | undefined {
    return this.attachment?.dialogue.approvals.pending.values().next().value;
  }

  client(): Promise<Client> {
    this.connection ??= connect(this.options).catch((error) => {
      this.connection = undefined;
      throw error;
    });
    return this.connection;
  }

  /** The attached session, as it is now. */
  async session(): Promise<Session> {
    if (!this.attachment)
      throw new Error(t("There is no session yet. Send a message first.", "还没有会话，请先发送一条消息。"));
    return (await this.client()).call("GET /v1/sessions/{session}", { session: this.attachment.session.id });
  }

  async readProject(): Promise<void> {
    // A chat, and a session that is already on a server, need no directory.
    this.tree = await locateTree(this.options.cwd ?? ".").catch((error) => {
      if (!this.options.remote) this.transcript.note(messageOf(error), yellow);
      return undefined;
    });
    this.config = this.options.config ?? (await loadConfig(agentHome(), this.tree?.root, this.options));
    // The first screen does not wait for them.
    findCommands(this).catch((error) => this.transcript.fail(messageOf(error)));
  }

  /** Runs the user's actions in the order given, and shows a failure. */
  inTurn(action: () => void | Promise<void>): void {
    this.queue = this.queue
      .then(action)
      .catch((error) => this.transcript.fail(messageOf(error)))
      .then(() => this.surface.refresh());
  }

  /** Takes a line that the user has entered. */
  enter(text: string): void {
    const [, name, argument = ""] = SLASH_COMMAND.exec(text) ?? [];
    const command = this.commands.find((each) => each.name === name);
    const answer = this.approval && answerIn(text);
    if (answer) this.answer(answer);
    else if (command) this.inTurn(() => command.run(this, argument));
    else if (name && !name.startsWith("mcp__")) this.inTurn(() => this.runNewCommand(name, argument));
    else if (text && text !== "!") this.send(text);
  }

  send(text: string, plan?: PlanAction): void {
    const message = { text, seq: Infinity };
    this.outgoing.push(message);
    this.surface.refresh();
    this.inTurn(async () => {
      message.seq = await send(this, text, plan).catch((error) => {
        this.surface.giveBack(typedAs(text, plan));
        this.transcript.fail(messageOf(error));
        return 0;
      });
    });
    this.inTurn(loadHighlighter);
  }

  interrupt(): void {
    if (this.isInterrupting) return;
    this.isInterrupting = true;
    this.surface.refresh();
    this.inTurn(async () => {
      try {
        if (this.attachment) await cancelAndWait(await this.client(), await this.session());
      } finally {
        this.isInterrupting = false;
      }
    });
  }

  answer(answer: ApprovalAnswer): void {
    const [session, approval] = [this.attachment?.session.id, this.approval?.approval_id];
    if (!session || !approval) return;
    this.client()
      .then((client) =>
        client.call("POST /v1/sessions/{session}/approvals/{approval}", { session, approval, body: { answer } }),
      )
      .catch((error) => this.transcript.fail(messageOf(error)));
  }

  setMode(mode: PermissionMode): void {
    this.mode = mode;
    this.surface.refresh();
    clearTimeout(this.modeTimer);
    this.modeTimer = setTimeout(() => {
      this.modeTimer = undefined;
      this.inTurn(() => this.tellMode(mode));
    }, MODE_SETTLE_MS);
  }

  /** `tail` is how many of its last events to show. */
  async attach(session: Session, tail = TAIL_EVENTS): Promise<Attachment> {
    const { remote } = this.options;
    const tree = isDelivered(session, remote) ? requireSameTree(session, this.tree) : undefined;
    await this.detach();
    this.isChat = session.workspace.kind === "none";
    const attachment = new Attachment({
      client: await this.client(),
      session,
      remote,
      tree,
      transcript: this.transcript,
      onChange: (event) => this.hear(event),
    });
    this.attachment = attachment;
    await attachment.open(tail);
    return attachment;
  }

  /** A run under way goes on. */
  async detach(): Promise<void> {
    await this.attachment?.close();
    this.attachment = undefined;
    this.outgoing = this.outgoing.filter(({ seq }) => seq === Infinity);
    this.transcript.forget();
  }

  /** From now on, sessions are this server's. */
  async moveTo(remote: string): Promise<void> {
    await this.detach();
    this.options.remote = remote;
    this.transcript.withAuthors = true;
    this.connection = undefined;
    await this.readProject();
  }

  /** Its file may have been written since the commands were last found. */
  private async runNewCommand(name: string, argument: string): Promise<void> {
    const command = named((await findCommands(this)).commands, name);
    if (command) await command.run(this, argument);
    else this.transcript.fail(t(`There is no /${name}. See /help.`, `没有 /${name} 命令，请看 /help。`));
  }

  private async tellMode(mode: PermissionMode): Promise<void> {
    const { attachment } = this;
    const current = attachment?.dialogue.settings?.mode;
    if (!attachment?.isActive || !current || current === mode) return;
    const call = { session: attachment.session.id, body: { mode } };
    await (await this.client()).call("POST /v1/sessions/{session}/mode", call).catch((error) => {
      this.mode = current;
      throw error;
    });
  }

  /** The mode shown is the run's, whoever set it. */
  private hear(event: StreamEvent | undefined): void {
    const mode = event?.type === "prompt" ? event.settings.mode : event?.type === "mode_changed" && event.mode;
    if (mode && !this.modeTimer) this.mode = mode;
    if (event?.type === "mcp_server") {
      this.mcpReports.apply(event);
      this.addedCommands.set("mcp", promptCommands(this.mcpReports));
    }
    offerPlan(this, event);
    this.surface.refresh();
  }
}
