import { DrydockError } from "../../protocol/errors.ts";
import type { StoredEvent } from "../../protocol/events.ts";
import { Timeline } from "../../protocol/timeline.ts";
import type { Handlers } from "../api/handler.ts";
import { requireHere } from "../handoff/whereabouts.ts";
import type { Plane } from "../plane.ts";
import { eventsOf } from "../sessions/log.ts";
import type { SessionRecord } from "../sessions/record.ts";
import { forkSession } from "./fork.ts";

export function timelineRoutes(plane: Plane) {
  const { sessions } = plane;

  async function timelineOf(id: string, through: number): Promise<Timeline> {
    const timeline = new Timeline();
    for await (const event of sessions.events(id, 0, through)) timeline.apply(event);
    return timeline;
  }

  return {
    async "POST /v1/sessions/{session}/names"({ caller, session, body: { name, at } }) {
      const { id, last_seq } = await session();
      const timeline = await timelineOf(id, last_seq);
      const step = at === undefined ? timeline.position : timeline.find(at).number;
      if (timeline.names.get(name) !== step) {
        await sessions.change(id, (draft) => draft.append({ type: "step_named", step, name, author: caller.name }));
      }
      return { step };
    },

    async "POST /v1/sessions/{session}/rewinds"({ caller, session, body: { last_seq, to, redo } }) {
      const seen = await session();
      if (seen.last_seq <= last_seq) requireIdle(seen, last_seq);
      // The log is folded with no lock held, and the lock then shows that it has not grown.
      const timeline = await timelineOf(seen.id, last_seq);
      const seq = last_seq + 1;
      return sessions.change(seen.id, async (draft) => {
        const events = eventsOf(draft.tx, seen.id);
        const row = await events.where("seq", "=", seq).where("type", "=", "rewound").executeTakeFirst();
        if (!row) requireIdle(draft.session, last_seq);
        const rewind = redo ? timeline.redo() : timeline.undo(to);
        const earlier: StoredEvent | undefined = row && JSON.parse(row.json);
        if (!earlier) draft.append({ type: "rewound", ...rewind, author: caller.name });
        else if (earlier.type !== "rewound" || earlier.version !== rewind.version) throw changedMeanwhile();
        return { seq, step: rewind.step };
      });
    },

    "POST /v1/sessions/{session}/forks": async ({ caller, session, header, body }) => {
      const by = { caller, idempotencyKey: header("idempotency-key"), traceparent: null };
      return forkSession(plane, by, await session(), body.at);
    },
  } satisfies Partial<Handlers>;
}

const changedMeanwhile = () => new DrydockError("conflict", "The session changed meanwhile. Look at it and try again.");

function requireIdle(session: SessionRecord, lastSeq: number): void {
  requireHere(session);
  if (session.job !== null) {
    throw new DrydockError(
      "conflict",
      `A run is under way, so its files cannot be rewound. Wait for it, or run \`agent cancel ${session.id}\`.`,
    );
  }
  if (session.last_seq !== lastSeq) throw changedMeanwhile();
}
