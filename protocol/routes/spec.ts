import { z } from "zod";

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

export const Done = z.object({});
export const count = (fallback: number, most: number) => z.coerce.number().int().min(1).max(most).default(fallback);
export const after = z.coerce.number().int().min(0).default(0);
