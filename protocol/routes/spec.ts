import { z } from "zod";

/**
 * Who may call a route. With a `{session}` or a `{project}` in the path, `reader`, `writer` and `project_admin` are
 * the roles viewer, member and admin there; `owner` is a writer who owns the session or is an admin of its project;
 * and `job` is the token of the session's current lease. With neither, every user is a reader and a writer, and the
 * handler checks their role. `admin` is a server admin. A read-only token opens only GET and `reader` routes.
 */
export type Access = "anyone" | "reader" | "writer" | "owner" | "project_admin" | "admin" | "runner" | "job";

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
