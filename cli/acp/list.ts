import type { SessionInfo } from "@agentclientprotocol/sdk";
import type { Client } from "../../protocol/client.ts";
import { isKind } from "../../protocol/errors.ts";
import { beganIn, recentSessions } from "../run/sessions-here.ts";
import { locateTree } from "../tree/locate.ts";
import { folderOf, readAliases } from "./aliases.ts";

/**
 * With no `cwd` the protocol asks for every session. A session does not know its path, so those are the ones of this
 * process's directory, and the ones that began in an editor.
 */
export async function listSessions(client: Client, cwd: string | undefined): Promise<SessionInfo[]> {
  const here = cwd ?? process.cwd();
  // An editor may start its agents in the home directory, which can have no sessions.
  const tree = await locateTree(here).catch((error) => (isKind(error, "invalid") ? undefined : Promise.reject(error)));
  const aliases = readAliases();
  return (await recentSessions(client)).flatMap((session) => {
    const { id, title, updated_at } = session;
    const alias = aliases.get(id);
    const folder = (!cwd && alias && folderOf(alias, id)) || (tree && beganIn(session, tree) && here);
    return folder ? { sessionId: alias ?? id, cwd: folder, title, updatedAt: new Date(updated_at).toISOString() } : [];
  });
}
