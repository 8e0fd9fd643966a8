import type { Command } from "commander";
import { connect, type RemoteOption } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { findSession } from "../find-session.ts";
import { say } from "../output/print.ts";

export default async function deleteSession(prefix: string, _options: RemoteOption, command: Command): Promise<void> {
  // With no prefix, as from a script's unset variable, the newest session would be found.
  if (!prefix) throw new UsageError("Name the session to delete. List them with: agent sessions");
  // `sessions` has a --remote too, and takes it wherever it stands.
  const client = await connect(command.optsWithGlobals<RemoteOption>());
  const { id } = await findSession(client, prefix);
  await client.call("DELETE /v1/sessions/{session}", { session: id });
  say(`Deleted ${id}.`);
}
