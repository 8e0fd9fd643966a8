import { z } from "zod";
import { Artifact, ArtifactKind } from "../artifacts.ts";
import { ApprovalAnswer, StoredEvent } from "../events.ts";
import { PermissionMode } from "../policy.ts";
import { NewPrompt, NewSession, Session, Submitted } from "../sessions.ts";
import { isEventType } from "../storage.ts";
import { Sha256, Snapshot } from "../workspace.ts";
import { after, count, Done, type RouteSpec } from "./spec.ts";

export const sessionRoutes = {
  "POST /v1/sessions": {
    summary: "Start a session. A repeated Idempotency-Key header returns the first one",
    access: ["writer"],
    body: NewSession,
    reply: Submitted,
  },
  "GET /v1/sessions": {
    summary: "List sessions, newest first. Children are listed only by `parent` or `prefix`",
    access: ["reader"],
    query: z.object({
      limit: count(50, 500),
      before: z.string().optional(),
      prefix: z.string().optional(),
      parent: z.string().optional(),
    }),
    reply: z.object({ sessions: z.array(Session) }),
  },
  "GET /v1/sessions/{session}": { summary: "Read a session", access: ["reader"], reply: Session },
  "POST /v1/sessions/{session}/prompts": {
    summary: "Add a prompt: it starts a run, or steers the one under way. Takes an Idempotency-Key header",
    access: ["writer"],
    body: NewPrompt,
    reply: Submitted,
  },
  "POST /v1/sessions/{session}/cancel": {
    summary: "Cancel the current run, if there is one",
    access: ["writer"],
    body: z.strictObject({ reason: z.string().max(4000).optional() }),
    reply: Done,
  },
  "POST /v1/sessions/{session}/mode": {
    summary: "Change the permission mode of the current run, if there is one",
    access: ["writer"],
    body: z.strictObject({ mode: PermissionMode }),
    reply: Done,
  },
  "POST /v1/sessions/{session}/approvals/{approval}": {
    summary: "Answer an approval. The first answer wins, and is the one returned",
    access: ["writer"],
    body: z.strictObject({ answer: ApprovalAnswer }),
    reply: z.object({ answer: ApprovalAnswer, author: z.string() }),
  },
  "GET /v1/sessions/{session}/events": {
    summary:
      "Read the `limit` events that follow `after`. With `types`, a list with commas, those of other types are left out",
    access: ["reader", "job"],
    query: z.object({
      after,
      limit: count(1000, 1000),
      types: z
        .string()
        .max(1000)
        .refine((list) => list.split(",").every(isEventType), "name event types, with commas between")
        .optional(),
    }),
    reply: z.object({ events: z.array(StoredEvent) }),
  },
  "GET /v1/sessions/{session}/stream": {
    summary: "Follow the log as server-sent events, after Last-Event-ID or `after`",
    access: ["reader"],
    query: z.object({ after }),
    reply: "events",
  },
  "GET /v1/sessions/{session}/artifacts": {
    summary: "List artifacts, oldest first. Checkpoints are listed only when asked for by kind",
    access: ["reader"],
    query: z.object({ kind: ArtifactKind.optional() }),
    reply: z.object({ artifacts: z.array(Artifact) }),
  },
  "GET /v1/sessions/{session}/artifacts/{name}": {
    summary: "Download an artifact",
    access: ["reader", "job"],
    reply: "bytes",
  },
  "GET /v1/sessions/{session}/snapshot": {
    summary: "The newest snapshot held of this session's source, from any session of its owner",
    access: ["owner", "job"],
    reply: z.object({ snapshot: Snapshot.nullable() }),
  },
  "PUT /v1/sessions/{session}/snapshot": {
    summary: "Give the waiting run its workspace",
    access: ["owner", "job"],
    body: Snapshot,
    reply: Done,
  },
  "POST /v1/sessions/{session}/packs": {
    summary: "Upload a git pack for a snapshot",
    access: ["owner", "job"],
    body: "bytes",
    reply: z.object({ pack: Sha256 }),
  },
  "GET /v1/sessions/{session}/packs/{pack}": {
    summary: "Download a git pack",
    access: ["reader", "job"],
    reply: "bytes",
  },
} as const satisfies Record<string, RouteSpec>;
