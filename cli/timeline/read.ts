import type { Client } from "../../protocol/client.ts";
import { readLog } from "../../protocol/history.ts";
import type { Session } from "../../protocol/sessions.ts";
import { Timeline } from "../../protocol/timeline.ts";

export async function readTimeline(client: Client, session: string, through: number): Promise<Timeline> {
  const timeline = new Timeline();
  for await (const event of readLog(client, session, { through })) timeline.apply(event);
  return timeline;
}

/** A running session stores a step's files just after its result, so this may have to wait for them. */
export async function readTimelineAt(client: Client, { id: session, last_seq }: Session, at: string | undefined) {
  const timeline = await readTimeline(client, session, last_seq);
  const step = at === undefined ? undefined : timeline.find(at);
  if (step && step.number > timeline.lastStored) {
    const call = { session, query: { after: last_seq } };
    for await (const event of client.follow("GET /v1/sessions/{session}/stream", call)) {
      timeline.apply(event);
      if (step.number <= timeline.lastStored) break;
    }
  }
  return { timeline, step };
}
