import type { ArtifactKind } from "../../protocol/artifacts.ts";
import type { Amount, Budget, Quota, Scope } from "../../protocol/budgets.ts";
import type { EventType } from "../../protocol/events.ts";
import type { InboxItem, Webhook } from "../../protocol/inbox.ts";
import type { Memory } from "../../protocol/memory.ts";
import type { Schedule } from "../../protocol/schedules.ts";
import type { Secret } from "../../protocol/secrets.ts";
import type { Role } from "../../protocol/team.ts";

/** SQLite has no booleans. */
type Flag = 0 | 1;

/** Times are in milliseconds since 1970. JSON is kept as text, which both databases return unchanged. */
export interface Tables {
  format: { version: number };
  /** A name never changes and is never used again. One who signs in by OIDC has an issuer and a subject. */
  users: {
    name: string;
    admin: Flag;
    disabled: Flag;
    issuer: string | null;
    subject: string | null;
    created_at: number;
  };
  /** Its `policy`, if it has one, takes the place of the server's. */
  projects: { name: string; policy: string | null; created_at: number };
  members: { member: string; project: string; role: Role };
  tokens: {
    id: string;
    hash: string;
    kind: "user" | "runner";
    owner: string;
    label: string;
    /** The names that it is confined to, or JSON's null. */
    projects: string;
    read_only: Flag;
    created_at: number;
    expires_at: number;
  };
  audit: {
    id: string;
    at: number;
    actor: string;
    token: string | null;
    action: string;
    target: string;
    project: string | null;
    details: string;
  };
  /** Narrows a token to one git URL, and to the sessions that `workflow_sessions` gives the same `run`. */
  workflow_tokens: { token: string; run: string; repository: string };
  workflow_sessions: { session_id: string; run: string };
  /** The outbox. `step` is a `Step` in that `stage`, `lane` the repository, and `subject` what a cancel goes by. */
  github_work: {
    id: string;
    lane: string;
    project: string;
    url: string;
    subject: string;
    session_id: string | null;
    stage: "plan" | "start" | "announce" | "report" | "refuse" | "offer" | "done";
    step: string;
    due_at: number;
    failures: number;
    error: string | null;
    created_at: number;
  };
  github_lanes: { lane: string; holder: string; beats: number };
  spent_id_tokens: { hash: string; forget_at: number };
  /** `config` is the digest of a repository's config, and `policy` the `RepositoryPolicy` in it. */
  trusts: { project: string; config: string; repository: string; policy: string; author: string; created_at: number };
  /** The row that every change to a session locks. It holds the lease too, so one lock orders and fences a write. */
  sessions: {
    id: string;
    owner: string;
    project: string;
    shared: Flag;
    title: string;
    workspace: string;
    image: string | null;
    /** Equal for one owner's sessions on one source in one project, if they began equally shared. */
    source: string;
    created_at: number;
    updated_at: number;
    last_seq: number;
    job: "queued" | "leased" | "asleep" | null;
    epoch: number;
    runner: string | null;
    queued_at: number;
    /** How often the runner has been heard from in this epoch. A lease expires when this stops rising. */
    renewals: number;
    /** What this lease has spent on that day and has not yet moved to `spending`. */
    tab_day: number;
    tab_tokens: number;
    tab_micros: number;
    /** Set aside for the model call under way. */
    reserved_tokens: number;
    reserved_micros: number;
    /** The labels that a runner needs, packed. */
    runs_on: string;
    /** `session_words` lacks the events after this one. Null when it lacks nothing. */
    unindexed_after: number | null;
    /** Of a child: the session whose job started it, and the one at the top, which a user started. */
    parent: string | null;
    root: string | null;
    /** Its children whose endings it has not been told of. While it has any, they stand in for it under quotas. */
    open_children: number;
    /** Its parent or children have not been told of the events after this one. Null when they lack nothing. */
    unrelayed_after: number | null;
    /** A `SessionState`. */
    state: string;
  };
  /** Each word of a session once, with spaces between. `position` orders sessions by their last activity. */
  memories: Memory & { name: string; tree: string; position: number; words: string };
  session_words: { session_id: string; position: number; words: string };
  events: { session_id: string; seq: number; type: EventType; size: number; json: string };
  /** What the current run was asked to run under. The row goes when the run ends. */
  jobs: {
    session_id: string;
    /** Who sent its newest prompt. */
    author: string;
    model: string;
    settings: string;
    sealed_operator: string | null;
    traceparent: string | null;
  };
  submissions: { owner: string; key: string; request: string; session_id: string; seq: number };
  /** An `always` answer holds for the sessions of whoever gave it, in that project. */
  grants: { project: string; owner: string; id: string; key: string; created_at: number };
  /** `scope` is a project or `MODEL_KEYS`; `content` is the sealed value, or the reference. */
  secrets: Omit<Secret, "reference"> & { scope: string; content: string };
  /** `place` is `url` in one spelling, `auth` a `RepositoryAuth`, and `secret` a name in the project's `gitScope`. */
  repositories: {
    project: string;
    place: string;
    prefix: Flag;
    host: string;
    url: string;
    write: Flag;
    auth: string;
    secret: string;
    author: string;
    created_at: number;
  };
  /** `token` is the id of the one that registered it. No other may claim as it. */
  runners: {
    id: string;
    token: string;
    name: string;
    slots: number;
    labels: string;
    drained: 0 | 1;
    last_seen_at: number;
  };
  /** `private_key` is sealed, or null if only the process that made it has it. */
  signing_keys: {
    kid: string;
    public_key: string;
    private_key: string | null;
    created_at: number;
    retires_at: number | null;
  };
  /** The public half of each key that has signed a receipt. They are kept for good. */
  receipt_keys: { kid: string; x: string; created_at: number };
  artifacts: StoredBlob & { session_id: string; name: string; kind: ArtifactKind; position: number };
  packs: StoredBlob & { source: string; created_at: number };
  /** `session` is the `NewSession` that it starts, and `confined_to` the projects of the token that added it. */
  schedules: Omit<Schedule, "workspace" | "timing" | "paused" | "next_at"> & {
    confined_to: string;
    workspace: string;
    timing: string;
    session: string;
    directory: string | null;
    paused: Flag;
    /** Raised by every change, so that of two replicas that read one row only one fires it. */
    version: number;
    due_at: number | null;
  };
  inbox: Omit<InboxItem, "read"> & { owner: string; read: Flag };
  /** Its URL and secret are among the `secrets`. */
  webhooks: Webhook & { owner: string };
  /** `webhook` is no foreign key, so that removing one cannot fail the commit of a run's end. */
  webhook_deliveries: { item: string; webhook: string; attempts: number; due_at: number };
  budgets: Budget;
  /** A `day` counts from 1970, in UTC. A user's and a project's rows outlive the sessions that made them. */
  spending: Amount & { scope: Scope; name: string; day: number };
  quotas: Quota;
  /** When a job of each user was last claimed. */
  turns: { owner: string; taken_at: number };
  /** Blobs that lost a row in one deletion, and are removed unless another row names them. */
  garbage: { deletion: string; key: string };
  /** One row. Sessions at rest since before `checked_before` have no unlogged checkpoints. */
  collector: { id: 1; mark: string; started_at: number; checked_before: number };
  sources: { source: string; snapshot: string };
}

export interface StoredBlob {
  blob: string;
  size: number;
  sha256: string;
}
