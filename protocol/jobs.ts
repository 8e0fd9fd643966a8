import { z } from "zod";
import { RunnerEvent } from "./events.ts";
import { sizeLimits } from "./limits.ts";
import { ModelOffer } from "./models/settings.ts";
import { Policy } from "./policy.ts";
import { ModelEndpoint, ModelName, SandboxLimits } from "./settings.ts";
import { SearchProvider } from "./web-search.ts";
import { Sha256 } from "./workspace.ts";

export const JOB_TOKEN_AUDIENCE = "drydock-job";

export const JobClaims = z.object({
  /** The session. */
  sub: z.string(),
  /** Of a child: the session whose budget it shares. */
  root: z.string().optional(),
  epoch: z.int(),
  /** The pinned digest once there is one, else the reference asked for; null for the default image. */
  image: z.string().nullable(),
  /** The hash of the policy that the job was given. */
  policy: Sha256,
  /** What it may lease: these secrets of its project, and the key of its model's endpoint. */
  secrets: z.array(z.string()),
  model_key: z.string().optional(),
  /** Those of the other models that it was offered. */
  other_model_keys: z.array(z.string()).optional(),
});
export type JobClaims = z.infer<typeof JobClaims>;

export const Lease = z.object({ token: z.string(), lease_ms: z.int() });

export const Job = Lease.extend({
  session_id: z.string(),
  project: z.string(),
  epoch: z.int(),
  /** The claim's own `run_started` event. */
  last_seq: z.int(),
  model: ModelName,
  /** Null when the server has none for this provider: the runner then uses its own. */
  endpoint: ModelEndpoint.nullable(),
  models: ModelOffer,
  /** The operator's, for a session that has no other. Null for Drydock's own. */
  image: z.string().nullable(),
  /** The operator's policy, narrowed by the session's restriction. */
  policy: Policy,
  /** Of a job on a fork's code, whose `policy` closes private addresses: what judges the host of its own repository. */
  source_egress: Policy.shape.egress.unwrap().optional(),
  /** The project trusts the config of the session's repository. */
  trusted: z.boolean(),
  /** The `grantKey` of each subject that somebody allowed "always". */
  granted: z.array(z.string()),
  /** A budget applies, so each model call must be reserved first. */
  budgeted: z.boolean(),
  sandbox: SandboxLimits,
  /** The operator's certificate authorities, as PEM. */
  ca: z.string().optional(),
  web_search: SearchProvider.optional(),
  sleep_after_seconds: z.number(),
  /** Equal only for sessions of one owner on one source, which may therefore use the same volume in turn. */
  volume_key: Sha256,
  traceparent: z.string().nullable(),
});
export type Job = z.infer<typeof Job>;

export const secretsOf = (job: Pick<Job, "policy" | "endpoint" | "models">) => ({
  secrets: [
    ...new Set(
      [...job.policy.egress.credentials, ...job.policy.egress.registries].flatMap(({ secret }) => secret ?? []),
    ),
  ],
  model_key: job.endpoint?.api_key_secret,
  other_model_keys: Object.values(job.models.endpoints).flatMap(({ api_key_secret }) => api_key_secret ?? []),
});

export const EventBatch = z.strictObject({
  /** Counts from 1 within an epoch, one request at a time. A number seen before is acknowledged and not stored again. */
  batch: z.int().min(1),
  events: z.array(RunnerEvent).max(sizeLimits.eventBatchCount),
});
