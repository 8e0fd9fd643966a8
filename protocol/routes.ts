import { z } from "zod";
import { Artifact, ArtifactKind } from "./artifacts.ts";
import { ApprovalAnswer, StoredEvent } from "./events.ts";
import { EventBatch, Job, Lease, NewRunner, Runner } from "./jobs.ts";
import { NewPrompt, NewSession, Session, Submitted } from "./sessions.ts";
import { Sha256, Snapshot } from "./workspace.ts";

/**
 * Who may call a route. For a route with a `{session}`, `reader` and `writer` are rights on that session, and
 * `job` is the token of its current lease.
 */
export type Access = "anyone" | "reader" | "writer" | "admin" | "runner" | "job";

export interface RouteSpec {
  summary: string;
  access: readonly Access[];
  query?: z.ZodObject;
  body?: z.ZodType | "bytes";
  reply: z.ZodType | "bytes" | "events";
}

const Done = z.object({});
const count = (fallback: number, most: number) => z.coerce.number().int().min(1).max(most).default(fallback);
const after = z.coerce.number().int().min(0).default(0);

/** The whole API. Validation, authorisation, the OpenAPI document and the client's types all follow from it. */
export const routes = {
  "GET /healthz": {
    summary: "Whether the server can reach its database",
    access: ["anyone"],
    reply: z.object({ protocol: z.int() }),
  },
  "GET /.well-known/jwks.json": {
    summary: "The public keys of job tokens",
    access: ["anyone"],
    reply: z.object({ keys: z.array(z.record(z.string(), z.unknown())) }),
  },

  "POST /v1/sessions": {
    summary: "Start a session. A repeated Idempotency-Key header returns the first one",
    access: ["writer"],
    body: NewSession,
    reply: Submitted,
  },
  "GET /v1/sessions": {
    summary: "List sessions, newest first",
    access: ["reader"],
    query: z.object({ limit: count(50, 500), before: z.string().optional(), prefix: z.string().optional() }),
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
  "POST /v1/sessions/{session}/approvals/{approval}": {
    summary: "Answer an approval. The first answer wins, and is the one returned",
    access: ["writer"],
    body: z.strictObject({ answer: ApprovalAnswer }),
    reply: z.object({ answer: ApprovalAnswer, author: z.string() }),
  },
  "GET /v1/sessions/{session}/events": {
    summary: "Read a page of the log",
    access: ["reader", "job"],
    query: z.object({ after, limit: count(1000, 1000) }),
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
    access: ["writer", "job"],
    reply: z.object({ snapshot: Snapshot.nullable() }),
  },
  "PUT /v1/sessions/{session}/snapshot": {
    summary: "Give the waiting run its workspace",
    access: ["writer", "job"],
    body: Snapshot,
    reply: Done,
  },
  "POST /v1/sessions/{session}/packs": {
    summary: "Upload a git pack for a snapshot",
    access: ["writer", "job"],
    body: "bytes",
    reply: z.object({ pack: Sha256 }),
  },
  "GET /v1/sessions/{session}/packs/{pack}": { summary: "Download a git pack", access: ["job"], reply: "bytes" },

  "GET /v1/runners": { summary: "List runners", access: ["admin"], reply: z.object({ runners: z.array(Runner) }) },
  "POST /v1/runners": {
    summary: "Register a runner",
    access: ["runner"],
    body: NewRunner,
    reply: z.object({ id: z.string() }),
  },
  "POST /v1/runners/{runner}/claim": {
    summary: "Claim a job, waiting up to 25 seconds for one",
    access: ["runner"],
    reply: z.object({ job: Job.nullable() }),
  },
  "POST /v1/jobs/{session}/heartbeat": { summary: "Renew the lease and its token", access: ["job"], reply: Lease },
  "POST /v1/jobs/{session}/events": {
    summary: "Append events. `run_finished` ends the lease",
    access: ["job"],
    body: EventBatch,
    reply: z.object({ last_seq: z.int() }),
  },
  "GET /v1/jobs/{session}/stream": {
    summary: "Follow the events that others write: prompts, snapshots, answers and cancels",
    access: ["job"],
    query: z.object({ after }),
    reply: "events",
  },
  "PUT /v1/jobs/{session}/artifacts/{name}": {
    summary: "Upload an artifact",
    access: ["job"],
    query: z.object({ kind: ArtifactKind }),
    body: "bytes",
    reply: Artifact,
  },
  "POST /v1/jobs/{session}/release": { summary: "Hand the job back to the queue", access: ["job"], reply: Done },
} as const satisfies Record<string, RouteSpec>;

export type Routes = typeof routes;
export type RouteName = keyof Routes;

/** The body of every reply that is not a success. */
export const ErrorReply = z.object({ error: z.object({ kind: z.string(), message: z.string() }) });
