import { z } from "zod";
import { messageOf } from "../../protocol/errors.ts";
import { mcpLimits } from "../../protocol/mcp/limits.ts";
import type { McpReport, McpServer } from "../../protocol/mcp/servers.ts";
import { unlessAborted } from "../unless-aborted.ts";
import { Connection } from "./connection.ts";
import type { Item, ListName } from "./lists.ts";
import { allowlistOf } from "./names.ts";
import type { McpParts } from "./parts.ts";

const REASON_CHARS = 500;
const LAST_WORDS = 1000;
const LOG_WAIT_MS = 2000;

const offer = (name: string, about: string) => ({ name, about: about.slice(0, 200) });

/** One of a job's servers. It is started when first asked, and again after it has failed. */
export class Server {
  private connection: Connection | undefined;
  private opening: Promise<Connection> | undefined;
  /** The latest failure, once it is worded and logged. */
  private failure: Promise<Error> | undefined;
  private failures = 0;
  private heard = "";
  private reported = "";
  private isClosed = false;

  constructor(
    readonly entry: McpServer,
    private readonly files: string | undefined,
    private readonly parts: McpParts,
    private readonly onStarted: (tools: Item<"tools">[]) => void,
  ) {}

  get isRunning(): boolean {
    return this.connection?.ended.aborted === false;
  }

  get hasResources(): boolean {
    return this.connection?.offers("resources") ?? false;
  }

  list<Name extends ListName>(name: Name, signal: AbortSignal): Promise<Item<Name>[]> {
    return this.use(signal, async (connection) => {
      const list = await unlessAborted(connection.list(name), signal);
      void this.announce(connection);
      return list;
    });
  }

  async ask(...request: Parameters<Connection["ask"]>): Promise<Record<string, unknown>> {
    const result = await this.use(request[2], (connection) => connection.ask(...request));
    this.failures = 0;
    return result;
  }

  async restart(): Promise<void> {
    await this.stop();
    this.failures = 0;
  }

  async close(how: "reporting" | "quietly"): Promise<void> {
    const log = how === "reporting" && this.isRunning ? await this.readLog() : undefined;
    if (log !== undefined) this.report({ status: "stopped", log });
    this.isClosed = true;
    await this.stop();
  }

  private async stop(): Promise<void> {
    const { connection } = this;
    this.connection = this.opening = undefined;
    await connection?.close();
  }

  /** A request is sent twice only if the server says that it never took it. */
  private async use<Result>(
    signal: AbortSignal | undefined,
    work: (connection: Connection) => Promise<Result>,
    isRetry = false,
  ): Promise<Result> {
    const connection = await unlessAborted(this.connect(), signal);
    try {
      return await work(connection);
    } catch (error) {
      if (connection.hasExpired && !isRetry) return this.use(signal, work, true);
      throw (connection.ended.aborted && (await this.failure)) || new Error(messageOf(error).slice(0, LAST_WORDS));
    }
  }

  private async connect(): Promise<Connection> {
    if (this.opening) return this.opening;
    const failure = await this.failure;
    if (this.isClosed) throw new Error("The run has ended.");
    if (this.failures >= mcpLimits.failures)
      throw new Error(
        `It failed ${this.failures} times in a row, and stays off until mcp_restart. ${failure?.message}`,
      );
    this.opening ??= this.open();
    return this.opening;
  }

  private async open(): Promise<Connection> {
    const connection = new Connection(this.entry, (line) => {
      this.heard = `${this.heard}${this.parts.secrets.text(line).slice(0, LAST_WORDS)}\n`.slice(-mcpLimits.logChars);
    });
    this.connection = connection;
    this.failure = undefined;
    this.reported = "";
    connection.ended.addEventListener("abort", () => {
      if (this.connection !== connection) return;
      this.connection = this.opening = undefined;
      if (!connection.hasExpired) this.failure = this.explain(connection.ended.reason);
    });
    await connection.open(this.files, this.parts).catch(async (error) => {
      throw (await this.failure) ?? error;
    });
    connection.list("tools").then(this.onStarted, () => {});
    void this.announce(connection);
    return connection;
  }

  private async explain(reason: unknown): Promise<Error> {
    this.failures++;
    const log = await this.readLog();
    const cause = this.parts.secrets.text(messageOf(reason)).slice(0, REASON_CHARS);
    const lines = log.trim().split("\n");
    const says = !cause.includes(lines.at(-1) ?? "");
    const ending = lines.slice(-3).join("\n").slice(-REASON_CHARS);
    this.report({ status: "failed", error: says ? `${cause} Its log ends:\n${ending}` : cause, log });
    return new Error(says ? `${cause} Its log ends:\n${log.trim().slice(-LAST_WORDS)}` : cause);
  }

  private async readLog(): Promise<string> {
    if (this.entry.type !== "stdio") return this.heard;
    const [input, signal] = [{ name: this.entry.name }, AbortSignal.timeout(LOG_WAIT_MS)];
    const errors = await unlessAborted(this.parts.environment, signal)
      .then(({ sandbox }) => sandbox.call("mcpServerLog", input, z.string().max(mcpLimits.logChars), { signal }))
      .catch(() => "");
    return (this.heard + errors).slice(-mcpLimits.logChars);
  }

  /** Tells the log what the server offers, whenever that is news. */
  async announce(connection = this.connection): Promise<void> {
    if (!connection) return;
    const read = <Name extends ListName>(name: Name) => connection.list(name).catch(() => []);
    const [tools, prompts, resources] = await Promise.all([read("tools"), read("prompts"), read("resources")]);
    const offered = {
      tools: tools.map(({ name }) => name).filter(allowlistOf(this.entry)).length,
      prompts: prompts.slice(0, mcpLimits.completions).map(({ name, description }) => offer(name, description)),
      resources: resources.slice(0, mcpLimits.completions).map(({ uri, name }) => offer(uri, name)),
    };
    const news = JSON.stringify(offered);
    if (connection.ended.aborted || news === this.reported) return;
    this.reported = news;
    this.report({ status: "ready", ...offered });
  }

  private report(report: Omit<McpReport, "server">): void {
    if (!this.isClosed) this.parts.journal.emit({ type: "mcp_server", server: this.entry.name, ...report });
  }
}
