import { DrydockError } from "../../protocol/errors.ts";
import type { Handlers } from "../api/handler.ts";
import { projectsWhere, requireRole } from "../identity/rights.ts";
import type { Plane } from "../plane.ts";

export const auditRoutes = ({ database: { sql } }: Plane) =>
  ({
    async "GET /v1/audit"({ caller, query: { project, actor, action, target, since, until, before, limit } }) {
      let entries = sql.selectFrom("audit").selectAll();
      if (project) {
        requireRole(caller, project, "admin");
        entries = entries.where("project", "=", project);
      } else if (!caller.admin) {
        const projects = projectsWhere(caller, "admin");
        if (projects.length === 0) {
          throw new DrydockError("forbidden", "Only admins of the server or of a project read the audit log. Ask one.");
        }
        entries = entries.where("project", "in", projects);
      }
      if (actor) entries = entries.where("actor", "=", actor);
      if (target) entries = entries.where("target", "=", target);
      if (action) {
        const group = `${action}.`;
        entries = entries.where((eb) =>
          eb("action", "=", action).or(eb.fn("substr", ["action", eb.lit(1), eb.lit(group.length)]), "=", group),
        );
      }
      if (since !== undefined) entries = entries.where("at", ">=", since);
      if (until !== undefined) entries = entries.where("at", "<", until);
      if (before) entries = entries.where("id", "<", before);
      const rows = await entries.orderBy("id", "desc").limit(limit).execute();
      return { entries: rows.map((row) => ({ ...row, details: JSON.parse(row.details) })) };
    },
  }) satisfies Partial<Handlers>;
