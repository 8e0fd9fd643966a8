import type { Command } from "commander";
import { connect } from "../connect.ts";
import { say } from "../output/print.ts";
import { type ListOptions, printSessions } from "../output/session-list.ts";

export default async function searchSessions(words: string[], _options: unknown, command: Command): Promise<void> {
  const options = command.optsWithGlobals<ListOptions>();
  const { limit, json } = options;
  const client = await connect(options);
  const { sessions } = await client.call("GET /v1/search", { query: { words: words.join(" "), limit } });
  printSessions(sessions, options, "No session has all of these words.");
  if (sessions.length === limit && !json) say("There may be more. Add a word, or raise --limit.");
}
