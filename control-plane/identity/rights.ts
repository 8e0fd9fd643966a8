import type { ExpressionBuilder } from "kysely";
import { DrydockError } from "../../protocol/errors.ts";
import { DEFAULT_PROJECT, Role } from "../../protocol/team.ts";
import type { Tables } from "../store/tables.ts";
import type { UserCaller } from "./callers.ts";

export const roleIn = (user: UserCaller, project: string): Role | undefined =>
  user.admin ? "admin" : user.roles.get(project);

export function holdsRole(user: UserCaller, project: string, least: Role): boolean {
  const role = roleIn(user, project);
  return role !== undefined && Role.options.indexOf(role) >= Role.options.indexOf(least);
}

/** The projects where the user's own role is at least `least`. Check `user.admin` first: they hold every project. */
export const projectsWhere = (user: UserCaller, least: Role) =>
  [...user.roles.keys()].filter((project) => holdsRole(user, project, least));

export const noSuchProject = (project: string) =>
  new DrydockError("not_found", `You are in no project named ${project}. List yours with \`agent projects\`.`);

/** A project that the user is not in looks like one that does not exist. */
export function requireRole(user: UserCaller, project: string, least: Role): void {
  const role = roleIn(user, project);
  if (!role) throw noSuchProject(project);
  if (holdsRole(user, project, least)) return;
  throw new DrydockError(
    "forbidden",
    `This needs the ${least} role in project ${project}, and yours is ${role}. Ask one of its admins.`,
  );
}

/** The project of a request that names none. */
export function usualProjectOf(user: UserCaller): string | null {
  const [only, other] = user.roles.keys();
  if (only && !other) return only;
  return roleIn(user, DEFAULT_PROJECT) ? DEFAULT_PROJECT : null;
}

export function usualProject(user: UserCaller): string {
  const project = usualProjectOf(user);
  if (project) return project;
  const names = [...user.roles.keys()].sort().join(", ");
  if (!names) throw new DrydockError("forbidden", "You are in no project. Ask an admin to add you to one.");
  throw new DrydockError("invalid", `You are in several projects (${names}). Choose one with --project.`);
}

type Placed = Pick<Tables["sessions"], "project" | "owner" | "shared">;

export const maySee = (user: UserCaller, { project, owner, shared }: Placed) =>
  holdsRole(user, project, shared || owner === user.name ? "viewer" : "admin");

/** `maySee`, as a condition on the sessions table. */
export const visibleTo = (user: UserCaller) => (eb: ExpressionBuilder<Tables, "sessions">) => {
  if (user.admin) return eb.and([]);
  const within = (least: Role) => {
    const projects = projectsWhere(user, least);
    return projects.length > 0 ? eb("project", "in", projects) : eb.or([]);
  };
  return eb.or([within("admin"), eb.and([within("viewer"), eb("shared", "=", 1).or("owner", "=", user.name)])]);
};
