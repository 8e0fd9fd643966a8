import { isActive } from "../../protocol/summary.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { findSession } from "../find-session.ts";
import { eventText, logText, printPieces } from "../output/log-text.ts";

export default async function logs(
  prefix: string | undefined,
  options: RemoteOption & { follow?: boolean; json?: boolean },
): Promise<void> {
  const { follow, json = false } = options;
  const client = await connect(options);
  const found = await findSession(client, prefix);
  if (!(await printPieces(logText(client, found, json))) || !follow || !isActive(found.status)) return;
  const call = { session: found.id, query: { after: found.last_seq } };
  for await (const event of client.follow("GET /v1/sessions/{session}/stream", call)) {
    if (!(await printPieces([eventText(event, json)])) || (event.type === "run_finished" && !event.runs_again)) return;
  }
}
