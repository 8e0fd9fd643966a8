import type { EventType, StoredEvent } from "./events.ts";
import type { ApiClient } from "./portable-client.ts";

interface Range {
  after?: number;
  through: number;
  /** Only these are fetched. `through` must then be in the log, since an empty page no longer shows its end. */
  types?: readonly EventType[];
  signal?: AbortSignal;
}

/** Yields the stored events in the range (after, through], page by page. */
export async function* readLog(
  client: ApiClient,
  session: string,
  { after = 0, through, types, signal }: Range,
): AsyncGenerator<StoredEvent> {
  while (after < through) {
    const query = { after, limit: Math.min(1000, through - after), types: types?.join(",") };
    const { events } = await client.call("GET /v1/sessions/{session}/events", { session, query, signal });
    yield* events;
    after = types ? after + query.limit : (events.at(-1)?.seq ?? through);
  }
}
