import { z } from "zod";
import { Done, type RouteSpec } from "./spec.ts";

/** How many of each were deleted. `blobs` are the stored files behind artifacts and packs. */
export const Collected = z.object({ sessions: z.int(), checkpoints: z.int(), packs: z.int(), blobs: z.int() });
export type Collected = z.infer<typeof Collected>;

export const retentionRoutes = {
  "DELETE /v1/sessions/{session}": {
    summary: "Delete a session that has no run under way, with its events and artifacts",
    access: ["owner"],
    reply: Done,
  },
  "POST /v1/gc": {
    summary: "Delete expired sessions and what nothing refers to. `failure` says why it stopped early",
    access: ["admin"],
    reply: Collected.extend({ failure: z.string().nullable() }),
  },
} as const satisfies Record<string, RouteSpec>;
