import { Client } from "../protocol/client.ts";
import { OUTAGE_PATIENCE_MS } from "../protocol/limits.ts";
import { nodeTransport } from "../protocol/transport.ts";
import { UsageError } from "./exit.ts";
import { agentHome } from "./home.ts";
import { connectLocal } from "./local/connect.ts";
import { savedToken } from "./team/logins.ts";

export interface RemoteOption {
  remote?: string;
}

export function remoteTransport(url: string) {
  if (/^https?:\/\//.test(url) && URL.canParse(url)) return nodeTransport({ url });
  throw new UsageError(
    `A server's address must be an http or https URL, like https://drydock.example.com, not ${JSON.stringify(url)}.`,
  );
}

export const remoteClient = (url: string, token: string | undefined) =>
  new Client({ transport: remoteTransport(url), token: () => token, patienceMs: 3000, resumeMs: OUTAGE_PATIENCE_MS });

/** The same API either way: a server's, or the local background process's. */
export async function connect({ remote }: RemoteOption): Promise<Client> {
  if (!remote) return connectLocal(agentHome());
  const server = remoteClient(remote, undefined);
  const token = process.env.AGENT_TOKEN?.trim() || savedToken(remote);
  if (!token) throw new UsageError(`This server needs a token. Run \`agent login ${remote}\`, or set AGENT_TOKEN.`);
  return server.with({ token: () => token });
}
