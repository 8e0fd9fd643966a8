import { connect } from "../connect.ts";
import { type ListOptions, printSessions } from "../output/session-list.ts";

export default async function sessions(options: ListOptions): Promise<void> {
  const client = await connect(options);
  const { sessions } = await client.call("GET /v1/sessions", { query: { limit: options.limit } });
  printSessions(sessions, options, 'There are no sessions yet. Start one with: agent exec "a task"');
}
