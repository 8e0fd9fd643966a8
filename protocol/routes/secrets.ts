import { z } from "zod";
import { LeasedSecrets, NewSecret, Secret } from "../secrets.ts";
import { Done, type RouteSpec } from "./spec.ts";

const Listed = z.object({ secrets: z.array(Secret) });
const Removed = z.object({ removed: z.boolean() });

export const secretRoutes = {
  "GET /v1/projects/{project}/secrets": {
    summary: "List a project's secrets, without their values",
    access: ["project_admin"],
    reply: Listed,
  },
  "PUT /v1/projects/{project}/secrets/{secret}": {
    summary: "Store a secret, or say where to read it",
    access: ["project_admin"],
    body: NewSecret,
    reply: Done,
  },
  "DELETE /v1/projects/{project}/secrets/{secret}": {
    summary: "Remove a secret",
    access: ["project_admin"],
    reply: Removed,
  },
  "GET /v1/model-keys": {
    summary: "List the secrets that providers may name, without their values",
    access: ["admin"],
    reply: Listed,
  },
  "PUT /v1/model-keys/{secret}": {
    summary: "Store a model key, or say where to read it",
    access: ["admin"],
    body: NewSecret,
    reply: Done,
  },
  "DELETE /v1/model-keys/{secret}": { summary: "Remove a model key", access: ["admin"], reply: Removed },
  "POST /v1/secret-keys/rotate": {
    summary: "Encrypt every stored secret again, under a new key",
    access: ["admin"],
    reply: z.object({ key: z.string(), secrets: z.int() }),
  },
  "POST /v1/jobs/{session}/secrets": {
    summary: "Lease the secrets that the job's token names",
    access: ["job"],
    reply: LeasedSecrets,
  },
} as const satisfies Record<string, RouteSpec>;
