import { z } from "zod";
import type { RouteSpec } from "./spec.ts";

export const openRoutes = {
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
} as const satisfies Record<string, RouteSpec>;
