import { whyNot } from "../extensions/place.ts";
import { isObject } from "../is-object.ts";
import { clearSecretIn } from "./clear-secrets.ts";
import { mcpLimits } from "./limits.ts";
import { McpServer } from "./servers.ts";

type Table = Record<string, unknown>;

const asText = (value: unknown) => (typeof value === "number" || typeof value === "boolean" ? String(value) : value);
const asTexts = (table: unknown) =>
  isObject(table) ? Object.fromEntries(Object.entries(table).map(([name, value]) => [name, asText(value)])) : table;

/** As it stands in the names of the server's tools. */
export const serverNameOf = (key: string) =>
  key
    .replace(/[^A-Za-z0-9-]+/g, "_")
    .slice(0, 32)
    .replace(/^_|_$/g, "");

/** Some agents write seconds here, and others milliseconds. */
const timeoutOf = (timeout: unknown) =>
  typeof timeout === "number"
    ? Math.min(Math.round(timeout < 1000 ? timeout * 1000 : timeout), mcpLimits.callMs)
    : timeout;

/** Each agent has its own names for the same few things. Other keys, such as `autoApprove`, grant nothing here. */
function inOurWords(entry: Table): Table {
  const common = {
    tools: entry.tools ?? entry.includeTools,
    denied_tools: entry.excludeTools ?? entry.disabledTools,
    timeout_ms: timeoutOf(entry.timeout),
  };
  const url = entry.url ?? entry.httpUrl ?? entry.serverUrl;
  if (url !== undefined) {
    return { ...common, type: entry.type === "sse" ? "sse" : "http", url, headers: asTexts(entry.headers) };
  }
  const args = Array.isArray(entry.args) ? entry.args.map(asText) : entry.args;
  return { ...common, type: "stdio", command: entry.command, args, env: asTexts(entry.env), cwd: entry.cwd };
}

/** No message quotes a value, which may be a secret. */
export function readServer(key: string, entry: Table): McpServer {
  const server = McpServer.parse({ ...inOurWords(entry), name: serverNameOf(key) });
  const part = clearSecretIn(server);
  if (!part) return server;
  throw new Error(
    `\`${part}\` seems to hold a secret, which the session's log would keep. Write \${NAME} in its place, and store the secret with \`agent mcp secret NAME --host HOST\``,
  );
}

/** Where a file has its servers. A plugin's may have them at its top. */
export const serversKey = (file: Table) => ["mcpServers", "servers"].find((key) => key in file);

/** The servers of a `.mcp.json`, by name. A broken entry is named, and the rest still load. */
export function serversIn(file: Table, skip: (what: string, why: string) => void): [string, McpServer][] {
  const key = serversKey(file);
  const table = key ? (file[key] ?? {}) : file;
  if (!isObject(table)) throw new Error(`\`${key}\` must map names to servers`);
  const entries = Object.entries(table);
  if (entries.length > mcpLimits.servers) throw new Error(`it has over ${mcpLimits.servers} servers`);
  return entries.flatMap(([name, entry]): [string, McpServer][] => {
    if (!isObject(entry) || entry.disabled === true || entry.enabled === false) return [];
    try {
      const server = readServer(name, entry);
      return [[server.name, server]];
    } catch (error) {
      skip(`The MCP server ${JSON.stringify(name.slice(0, 100))}`, whyNot(error));
      return [];
    }
  });
}
