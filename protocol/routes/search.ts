import { z } from "zod";
import { Session } from "../sessions.ts";
import { count, type RouteSpec } from "./spec.ts";

export const searchRoutes = {
  "GET /v1/search": {
    summary: "Find the sessions whose title, prompts and answers hold all the words, the last active first",
    access: ["reader"],
    query: z.object({ words: z.string().max(200), limit: count(50, 500) }),
    reply: z.object({ sessions: z.array(Session) }),
  },
  "PUT /v1/sessions/{session}/title": {
    summary: "Rename a session. The reply has the title as stored: on one line, and without secrets",
    access: ["owner"],
    body: z.strictObject({ title: z.string().max(200).regex(/\S/, "the title is empty") }),
    reply: z.object({ title: z.string() }),
  },
} as const satisfies Record<string, RouteSpec>;
