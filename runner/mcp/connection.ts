import { setTimeout as sleep } from "node:timers/promises";
import {
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { z } from "zod";
import manifest from "../../package.json" with { type: "json" };
import { messageOf } from "../../protocol/errors.ts";
import { mcpLimits } from "../../protocol/mcp/limits.ts";
import type { McpServer } from "../../protocol/mcp/servers.ts";
import { unlessAborted } from "../unless-aborted.ts";
import { type Item, type ListName, readList } from "./lists.ts";
import type { McpParts } from "./parts.ts";
import { transportFor } from "./transports.ts";

const PING_MS = 2000;
const FAREWELL_MS = 500;

/** Results are read by our own lenient schemas, and no schema of a server's is ever compiled. */
const AnyResult = z.looseObject({});

const isTimeout = (error: unknown) => error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;

/** The protocol asks for 404. Its reference server, and the many modelled on it, answer 400. */
const isUnknownSession = (error: unknown) =>
  error instanceof SdkHttpError &&
  (error.status === 404 || (error.status === 400 && /no valid session id/i.test(error.message)));

/** One process of a server, or one HTTP session with it. */
export class Connection {
  private readonly client = new Client({ name: "drydock", version: manifest.version });
  private readonly over = new AbortController();
  /** Aborted, with the reason, once nothing more can be asked. */
  readonly ended = this.over.signal;
  /** The server has forgotten the HTTP session, so it has not acted on the request that found this out. */
  hasExpired = false;
  private readonly lists = new Map<ListName, Promise<unknown>>();

  constructor(
    private readonly server: McpServer,
    private readonly log: (line: string) => void,
  ) {
    const { client } = this;
    for (const list of ["tools", "prompts", "resources"] as const)
      client.setNotificationHandler(`notifications/${list}/list_changed`, () => void this.lists.delete(list));
    client.setNotificationHandler("notifications/message", ({ params: { level, data } }) =>
      log(`${level}: ${typeof data === "string" ? data : JSON.stringify(data)}`),
    );
    client.onerror = (error) => this.ended.aborted || log(error.message);
  }

  async open(files: string | undefined, parts: McpParts): Promise<void> {
    try {
      const watcher = { log: this.log, fail: (error: Error) => this.end(error) };
      const transport = await transportFor(this.server, files, parts, watcher);
      this.ended.throwIfAborted();
      const late = setTimeout(() => this.end(new Error(`It did not start in ${this.startMs / 1000} s.`)), this.startMs);
      const connecting = this.client.connect(transport, { timeout: 2 * this.startMs });
      await unlessAborted(connecting, this.ended).finally(() => clearTimeout(late));
    } catch (error) {
      this.end(error);
      throw this.ended.reason;
    }
  }

  /** Progress extends the wait. When the signal aborts or the wait ends, the server is told to cancel. */
  async ask(method: string, params: Record<string, unknown>, signal?: AbortSignal, onProgress = (_line: string) => {}) {
    const timeout = this.server.timeout_ms ?? mcpLimits.silenceMs;
    try {
      return await this.client.request({ method, params }, AnyResult, {
        signal,
        timeout,
        resetTimeoutOnProgress: true,
        maxTotalTimeout: mcpLimits.callMs,
        onprogress: ({ message }) => message && onProgress(message),
      });
    } catch (error) {
      signal?.throwIfAborted();
      this.ended.throwIfAborted();
      if (error instanceof ProtocolError) throw error;
      if (isTimeout(error)) throw await this.afterSilence(timeout);
      this.hasExpired = isUnknownSession(error) && !!this.client.transport?.sessionId;
      this.end(error);
      throw error;
    }
  }

  offers(list: ListName): boolean {
    return Boolean(this.client.getServerCapabilities()?.[list === "resourceTemplates" ? "resources" : list]);
  }

  /** Read once, and again after the server has said that it changed. */
  list<Name extends ListName>(name: Name): Promise<Item<Name>[]> {
    if (!this.offers(name)) return Promise.resolve([]);
    const known = this.lists.get(name) as Promise<Item<Name>[]> | undefined;
    const list = known ?? readList(name, (method, params) => this.ask(method, params), this.log);
    this.lists.set(name, list);
    list.catch(() => this.lists.delete(name));
    return list;
  }

  end(reason: unknown): void {
    this.over.abort(reason);
    this.client.close().catch(() => {});
  }

  async close(): Promise<void> {
    const { transport } = this.client;
    if (transport instanceof StreamableHTTPClientTransport)
      await Promise.race([transport.terminateSession(), sleep(FAREWELL_MS, undefined, { ref: false })]).catch(() => {});
    this.end(new Error("It was stopped."));
  }

  /** A first start may download the server, so an entry's timeout can only lengthen the wait. */
  private get startMs(): number {
    return Math.max(mcpLimits.startMs, this.server.timeout_ms ?? 0);
  }

  private async afterSilence(timeout: number): Promise<Error> {
    const silence = `It gave no answer in time (${timeout / 1000} s without progress), and the request was cancelled.`;
    const failure = await this.client.ping({ timeout: PING_MS }).then(
      () => undefined,
      (error: unknown) => error,
    );
    if (!failure || failure instanceof ProtocolError) return new Error(silence);
    this.end(new Error(`${silence} It answers no ping either (${messageOf(failure)}), and was stopped.`));
    return this.ended.reason;
  }
}
