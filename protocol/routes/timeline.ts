import { z } from "zod";
import { Submitted } from "../sessions.ts";
import type { RouteSpec } from "./spec.ts";

const StepOrName = z.string().min(1).max(64);
const StepName = z.string().regex(/^[A-Za-z][\w.-]{0,63}$/, "use a letter, then up to 63 letters, digits, . _ or -");

export const timelineRoutes = {
  "POST /v1/sessions/{session}/names": {
    summary: "Name a step, by default the one that the files are at. A name in use moves",
    access: ["writer"],
    body: z.strictObject({ name: StepName, at: StepOrName.optional() }),
    reply: z.object({ step: z.int() }),
  },
  "POST /v1/sessions/{session}/rewinds": {
    summary: "Undo the last prompt's changes, go `to` a step, or `redo`. `last_seq` is the log as the caller saw it",
    access: ["writer"],
    body: z
      .strictObject({ last_seq: z.int().min(1), to: StepOrName.optional(), redo: z.boolean().optional() })
      .refine(({ to, redo }) => !(to && redo), "give `to` or `redo`, not both"),
    reply: z.object({ seq: z.int(), step: z.int() }),
  },
  "POST /v1/sessions/{session}/forks": {
    summary: "Copy a session as of a step, or whole. The fork waits for a prompt. Takes an Idempotency-Key header",
    access: ["writer"],
    body: z.strictObject({ at: StepOrName.optional() }),
    reply: Submitted,
  },
} as const satisfies Record<string, RouteSpec>;
