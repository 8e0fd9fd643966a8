import type { Client } from "../../protocol/client.ts";
import type { EventType } from "../../protocol/events.ts";
import { readLog } from "../../protocol/history.ts";
import type { Session } from "../../protocol/sessions.ts";
import { Timeline } from "../../protocol/timeline.ts";
import { WORKSPACE_EVENTS } from "../../protocol/workspace-state.ts";

export async function readTimeline(
  client: Client,
  session: string,
  through: number,
  types?: readonly EventType[],
): Promise<Timeline> {
  const timeline = new Timeline();
  for await (const event of readLog(client, session, { through, types })) timeline.apply(event);
  return timeline;
}

/** The part of a timeline that has no steps, and so needs none of the conversation. */
export async function readVersions(
  client: Client,
  session: string,
  through: number,
): Promise<Pick<Timeline, "current" | "rewoundFrom" | "patches">> {
  return readTimeline(client, session, through, WORKSPACE_EVENTS);
}

/** A running session stores a step's files just after its result, so this may have to wait for them. */
export async function readTimelineAt(client: Client, { id: session, last_seq }: Session, at: string) {
  const timeline = await readTimeline(client, session, last_seq);
  const step = timeline.find(at);
  if (step.number > timeline.lastStored) {
    const call = { session, query: { after: last_seq } };
    for await (const event of client.follow("GET /v1/sessions/{session}/stream", call)) {
      timeline.apply(event);
      if (step.number <= timeline.lastStored) break;
    }
  }
  return { timeline, step };
}
