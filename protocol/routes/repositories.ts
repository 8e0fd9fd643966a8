import { z } from "zod";
import { Binding, GitUrl, NewBinding, RepositoryLease } from "../repositories.ts";
import { Done, type RouteSpec } from "./spec.ts";

export const repositoryRoutes = {
  "GET /v1/projects/{project}/repositories": {
    summary: "List the repositories bound to a project, without their credentials",
    access: ["reader"],
    reply: z.object({ repositories: z.array(Binding) }),
  },
  "PUT /v1/projects/{project}/repositories": {
    summary: "Bind a repository, or all below a prefix, in place of an earlier binding of that URL",
    access: ["project_admin"],
    body: NewBinding,
    reply: Done,
  },
  "DELETE /v1/projects/{project}/repositories": {
    summary: "Remove the bindings of a URL, and their credentials",
    access: ["project_admin"],
    query: z.object({ url: GitUrl }),
    reply: z.object({ removed: z.boolean() }),
  },
  "POST /v1/jobs/{session}/repositories": {
    summary: "Lease the credential for the session's repository, or for one that it refers to",
    access: ["job"],
    body: z.strictObject({ url: GitUrl, write: z.boolean() }),
    reply: RepositoryLease,
  },
} as const satisfies Record<string, RouteSpec>;
