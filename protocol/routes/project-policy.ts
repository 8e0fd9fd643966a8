import { z } from "zod";
import { Policy } from "../policy.ts";
import { RepositoryPolicy } from "../repository-policy.ts";
import { Sha256 } from "../workspace.ts";
import { Done, type RouteSpec } from "./spec.ts";

const Grant = z.object({ id: z.string(), user: z.string(), subject: z.string(), created_at: z.number() });
const Trust = z.object({ config: Sha256, repository: z.string(), author: z.string(), created_at: z.number() });

export const projectPolicyRoutes = {
  "GET /v1/projects/{project}/policy": {
    summary: "The policy that a project's jobs run under, with the additions of `config` if that is trusted",
    access: ["reader"],
    query: z.object({ config: Sha256.optional() }),
    reply: z.object({ policy: Policy, source: z.enum(["server", "project"]) }),
  },
  "PUT /v1/projects/{project}/policy": {
    summary: "Give a project a policy in place of the server's, or with null take it away",
    access: ["admin"],
    body: z.strictObject({ policy: Policy.nullable() }),
    reply: Done,
  },
  "GET /v1/projects/{project}/grants": {
    summary: "List the caller's `always` answers; for a project's admin, everybody's",
    access: ["reader"],
    reply: z.object({ grants: z.array(Grant) }),
  },
  "DELETE /v1/projects/{project}/grants/{grant}": {
    summary: "Take back an `always` answer",
    access: ["writer"],
    reply: Done,
  },
  "GET /v1/projects/{project}/trust": {
    summary: "List the repository configs that a project trusts",
    access: ["reader"],
    reply: z.object({ trusted: z.array(Trust) }),
  },
  "PUT /v1/projects/{project}/trust/{config}": {
    summary: "Trust the config with this digest, in place of the repository's earlier one",
    access: ["project_admin"],
    body: z.strictObject({ repository: z.string().min(1).max(500), policy: RepositoryPolicy }),
    reply: Done,
  },
  "DELETE /v1/projects/{project}/trust/{config}": {
    summary: "Stop trusting a config",
    access: ["project_admin"],
    reply: Done,
  },
} as const satisfies Record<string, RouteSpec>;
