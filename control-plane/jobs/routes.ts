import { randomUUID } from "node:crypto";
import type { EventType } from "../../protocol/events.ts";
import type { Handlers } from "../api/handler.ts";
import type { Plane } from "../plane.ts";
import { requireLease } from "../sessions/record.ts";
import { appendBatch, releaseLease } from "./lifecycle.ts";

const writtenByOthers = new Set<EventType>(["prompt", "snapshot", "cancel_requested", "approval_resolved"]);
const WEIGHTLESS = { events: 0, bytes: 0 };

export const jobRoutes = ({ sessions, groups, tokens, feed, leases, leaseMs }: Plane) =>
  ({
    async "POST /v1/jobs/{session}/events"({ caller: { claims }, body: { batch, events }, bodyBytes }) {
      const weight = { events: events.length, bytes: bodyBytes };
      return {
        last_seq: await groups.change(claims.sub, weight, (draft) => appendBatch(draft, claims.epoch, batch, events)),
      };
    },

    async "POST /v1/jobs/{session}/heartbeat"({ caller: { claims } }) {
      const pinned = await groups.change(claims.sub, WEIGHTLESS, ({ session }) => {
        requireLease(session, claims.epoch);
        session.renewals++;
        return session.state.summary.image_digest;
      });
      return { token: await tokens.sign({ ...claims, image: pinned ?? claims.image }), lease_ms: leaseMs };
    },

    async "POST /v1/jobs/{session}/release"({ caller: { claims } }) {
      await sessions.change(claims.sub, (draft) => releaseLease(draft, claims.epoch));
      return {};
    },

    async "GET /v1/jobs/{session}/stream"({ caller: { claims }, query, header }) {
      const { sub: id, epoch } = claims;
      const connection = randomUUID();
      await groups.change(id, WEIGHTLESS, ({ session }) => {
        requireLease(session, epoch);
        session.renewals++;
        session.state.connection = connection;
      });
      return feed.stream(id, header("last-event-id") ?? query.after, {
        epoch,
        types: writtenByOthers,
        onDrop: () => leases.noteDrop(id, epoch, connection),
      });
    },
  }) satisfies Partial<Handlers>;
