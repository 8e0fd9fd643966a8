import type { Command } from "commander";
import { connect, type RemoteOption } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { findSession } from "../find-session.ts";
import { say } from "../output/print.ts";

export default async function renameSession(prefix: string, words: string[], _options: unknown, command: Command) {
  if (!prefix) throw new UsageError("Name the session to rename. List them with: agent sessions");
  const client = await connect(command.optsWithGlobals<RemoteOption>());
  const { id: session } = await findSession(client, prefix);
  const body = { title: words.join(" ") };
  const { title } = await client.call("PUT /v1/sessions/{session}/title", { session, body });
  say(`Renamed ${session} to: ${title}`);
}
