import type { StreamEvent } from "../../protocol/events.ts";
import { readLog } from "../../protocol/history.ts";
import { isActive } from "../../protocol/summary.ts";
import { transcribe } from "../../protocol/transcript.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { findSession } from "../find-session.ts";
import { drained, print, printJson } from "../output/print.ts";

export default async function logs(
  prefix: string | undefined,
  options: RemoteOption & { follow?: boolean; json?: boolean },
): Promise<void> {
  const client = await connect(options);
  const { id: session, last_seq, status } = await findSession(client, prefix);
  const show = (event: StreamEvent) => {
    const text = options.json ? "" : transcribe(event);
    if (options.json) printJson(event);
    else if (text) print(text.slice(0, -1));
    return drained();
  };

  for await (const event of readLog(client, session, { through: last_seq })) if (!(await show(event))) return;
  if (!options.follow || !isActive(status)) return;
  for await (const event of client.follow("GET /v1/sessions/{session}/stream", {
    session,
    query: { after: last_seq },
  })) {
    if (!(await show(event)) || (event.type === "run_finished" && !event.runs_again)) return;
  }
}
