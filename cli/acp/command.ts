import { randomUUID } from "node:crypto";
import { isAbsolute } from "node:path";
import { Readable, Writable } from "node:stream";
import {
  type AgentContext,
  agent,
  type LoadSessionRequest,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from "@agentclientprotocol/sdk";
import manifest from "../../package.json" with { type: "json" };
import type { Client } from "../../protocol/client.ts";
import { isKind, messageOf } from "../../protocol/errors.ts";
import type { Session } from "../../protocol/sessions.ts";
import { loadConfig } from "../config/load.ts";
import { connect } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { findInvocables } from "../extensions/commands.ts";
import { agentHome } from "../home.ts";
import { say } from "../output/print.ts";
import { modeIn } from "../run/mode.ts";
import type { TaskOptions } from "../run/task.ts";
import { locateTree } from "../tree/locate.ts";
import { readAliases } from "./aliases.ts";
import { listSessions } from "./list.ts";
import { readEditorServers } from "./mcp-servers.ts";
import { Paths } from "./paths.ts";
import { EditorSession } from "./session.ts";

const [INVALID, INTERNAL, NOT_FOUND] = [-32602, -32603, -32002];

/** An editor shows only an error's message, which the library would replace with "Internal error". */
const explained =
  <Context, Reply>(handle: (context: Context) => Promise<Reply>) =>
  (context: Context) =>
    handle(context).catch((error) => {
      if (error instanceof RequestError) throw error;
      const code = isKind(error, "invalid") ? INVALID : isKind(error, "not_found") ? NOT_FOUND : INTERNAL;
      throw new RequestError(code, messageOf(error));
    });

function absolute(cwd: string) {
  if (!isAbsolute(cwd)) throw new UsageError(`The session's directory must be an absolute path, and is ${cwd}.`);
  return cwd;
}

/** Serves the Agent Client Protocol on stdin and stdout, until the editor closes them. */
export default async function acp(options: TaskOptions): Promise<void> {
  const sessions = new Map<string, EditorSession>();
  const named = (sessionId: string) => {
    const session = sessions.get(sessionId);
    if (!session) throw RequestError.sessionNotFound(sessionId);
    return session;
  };

  async function open(editor: AgentContext, client: Client, request: LoadSessionRequest, existing?: Session) {
    const { sessionId, cwd } = request;
    const { mcpServers, problems } = readEditorServers(request.mcpServers);
    const tree = await locateTree(absolute(cwd));
    const config = await loadConfig(agentHome(), tree.root, options);
    const commands = (await findInvocables(tree.root)).found
      .filter(({ unlisted, disabled }) => !unlisted && !disabled)
      .map(({ name, description, hint = "arguments" }) => ({ name, description, input: { hint } }));
    const { subdirectory } = tree.source;
    const working = existing && (existing.workspace.kind === "tree" ? existing.workspace.subdirectory : "");
    const session = new EditorSession({
      editor,
      sessionId,
      client,
      options: { ...options, cwd, mcpServers },
      paths: new Paths(cwd, subdirectory, working),
      mode: modeIn(options) ?? config.mode ?? "default",
    });
    const earlier = sessions.get(sessionId);
    sessions.delete(sessionId);
    await earlier?.close();
    if (existing) await session.load(existing);
    sessions.set(sessionId, session);
    setImmediate(() => session.begin(commands, problems));
    return { modes: session.modes };
  }

  const connection = agent({ name: manifest.name })
    .onRequest("initialize", () => ({
      protocolVersion: PROTOCOL_VERSION,
      agentInfo: { name: manifest.name, title: "Drydock", version: manifest.version },
      agentCapabilities: {
        loadSession: true,
        promptCapabilities: { image: true, embeddedContext: true },
        mcpCapabilities: { http: true, sse: true },
        sessionCapabilities: { list: {}, close: {} },
      },
      authMethods: [],
    }))
    .onRequest(
      "session/new",
      explained(async ({ client: editor, params }) => {
        const sessionId = randomUUID();
        return { sessionId, ...(await open(editor, await connect(options), { ...params, sessionId })) };
      }),
    )
    .onRequest(
      "session/load",
      explained(async ({ client: editor, params }) => {
        const { sessionId } = params;
        const client = await connect(options);
        const session = [...readAliases()].find(([, alias]) => alias === sessionId)?.[0] ?? sessionId;
        if (!/^[a-z0-9]+$/.test(session)) throw RequestError.sessionNotFound(sessionId);
        return open(editor, client, params, await client.call("GET /v1/sessions/{session}", { session }));
      }),
    )
    .onRequest(
      "session/list",
      explained(async ({ params: { cwd } }) => ({
        sessions: await listSessions(await connect(options), cwd ? absolute(cwd) : undefined),
      })),
    )
    .onRequest(
      "session/prompt",
      explained(async ({ params }) => ({ stopReason: await named(params.sessionId).prompt(params.prompt) })),
    )
    .onRequest(
      "session/set_mode",
      explained(async ({ params }) => named(params.sessionId).setMode(params.modeId)),
    )
    .onRequest(
      "session/close",
      explained(async ({ params: { sessionId } }) => {
        const session = named(sessionId);
        await session.cancel();
        sessions.delete(sessionId);
        await session.close();
      }),
    )
    .onNotification("session/cancel", ({ params }) =>
      sessions
        .get(params.sessionId)
        ?.cancel()
        .catch((error) => say(messageOf(error))),
    )
    .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>));

  await connection.closed;
  await Promise.all([...sessions.values()].map((session) => session.close()));
}
