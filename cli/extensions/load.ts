import type { Client } from "../../protocol/client.ts";
import { messageOf } from "../../protocol/errors.ts";
import { packsOf, sendPacks } from "../../protocol/extensions/send-packs.ts";
import type { Code, Definitions, Extensions } from "../../protocol/extensions.ts";
import { sayOnce } from "../output/print.ts";
import { cancelBecause } from "../run/cancel.ts";
import { bytesOfPack, gather } from "./gather.ts";
import { disabledSkills } from "./kept.ts";
import { trustedAround, trustedCode } from "./trust.ts";

async function definitionsOf(root?: string): Promise<Definitions> {
  const { definitions, problems } = await gather(root);
  for (const problem of problems) sayOnce(problem);
  return definitions;
}

/** Editing or deleting a guard must not switch it off, so what was trusted runs until the user trusts something else. */
async function ofProject(root: string, isRemote: boolean): Promise<Omit<Extensions, "user">> {
  const { code, digest, ...texts } = await definitionsOf(root);
  const trusted = trustedCode(root);
  const what = `The hooks, tools, plugins and MCP servers of ${root}`;
  const next = "See them with `agent trust`, then run: agent trust grant";
  if (trusted && trusted.digest !== digest)
    sayOnce(`${what} have changed, so those that you trusted still run. ${next}`);
  if (trusted) return { project: { ...texts, ...trusted }, vouched: trusted.digest };
  // A project on the server may trust them.
  if (isRemote) return { project: { ...texts, code, digest } };
  if (code) sayOnce(`${what} are not trusted, and do not run. ${next}`);
  return { project: texts };
}

/** What the user has defined, and with a `root` what that project has. */
export async function loadExtensions(
  root: string | undefined,
  {
    remote,
    repo,
    cwd = ".",
    mcpServers = {},
  }: { remote?: string; repo?: string; cwd?: string; mcpServers?: Code["mcp_servers"] } = {},
): Promise<Extensions> {
  const disabled = disabledSkills();
  const user = await definitionsOf();
  const given = Object.keys(mcpServers).length > 0 && { hooks: [], tools: [], mcp_servers: mcpServers };
  return {
    user: { ...user, ...(given && { code: [given, ...(user.code ?? [])] }), ...(disabled.length > 0 && { disabled }) },
    // A session that has moved has its project's code, and needs only the user's word for it.
    ...(root === undefined
      ? { vouched: (repo ? trustedCode(repo) : trustedAround(cwd))?.digest }
      : await ofProject(root, remote !== undefined)),
  };
}

/** Follows the prompt, so the first request waits for no file. A run that cannot have them is cancelled. */
export async function sendExtensionFiles(client: Client, session: string, extensions?: object): Promise<void> {
  const { user, project }: Extensions = extensions ?? {};
  await sendPacks({ client, session }, [...packsOf(user), ...packsOf(project)], bytesOfPack).catch(async (error) => {
    await cancelBecause(client, session, `The extensions' files could not be sent: ${messageOf(error)}`);
    throw error;
  });
}
