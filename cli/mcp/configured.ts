import type { Code } from "../../protocol/extensions.ts";
import type { McpServer } from "../../protocol/mcp/servers.ts";
import { gather } from "../extensions/gather.ts";
import { trustedCode } from "../extensions/trust.ts";
import { sayOnce } from "../output/print.ts";

export interface Configured {
  server: McpServer;
  from: string;
  trusted: boolean;
}

const serversOf = (code: Code[] | undefined, place: string, trusted: boolean): Configured[] =>
  (code ?? []).flatMap(({ mcp_servers, plugin }) =>
    Object.values(mcp_servers).map((server) => ({
      server,
      from: plugin ? `${place}, plugin ${plugin}` : place,
      trusted,
    })),
  );

/** The servers that a session from `root` would get, then those of the project that wait for trust. */
export async function configuredServers(root: string | undefined): Promise<Configured[]> {
  const [user, project] = [await gather(), root === undefined ? undefined : await gather(root)];
  for (const problem of [...user.problems, ...(project?.problems ?? [])]) sayOnce(problem);
  const trusted = serversOf(root === undefined ? [] : trustedCode(root)?.code, "project", true);
  const running = new Map(
    [...serversOf(user.definitions.code, "user", true), ...trusted].map((each) => [each.server.name, each]),
  );
  const known = new Set(trusted.map(({ server }) => JSON.stringify(server)));
  const waiting = serversOf(project?.definitions.code, "project", false);
  return [...running.values(), ...waiting.filter(({ server }) => !known.has(JSON.stringify(server)))];
}

export const whatRuns = (server: McpServer) =>
  server.type === "stdio" ? [server.command, ...(server.args ?? [])].join(" ") : server.url;
