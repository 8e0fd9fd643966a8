import type { NewSession } from "../../protocol/sessions.ts";
import type { Role } from "../../protocol/team.ts";
import type { TestPlane } from "../support/control-plane.ts";

export type Holder = Awaited<ReturnType<typeof tokenFor>>;

/** `plane` is the same server as this token's holder sees it, for the drivers that act as `admin` or `runner`. */
export async function tokenFor(plane: TestPlane, asked: object) {
  const issued = await plane.admin.call("POST /v1/tokens", { body: { label: "test", ...asked } });
  const client = plane.as(issued.token);
  return {
    ...issued,
    client,
    plane: { ...plane, [issued.kind === "runner" ? "runner" : "admin"]: client } as TestPlane,
  };
}

export const setRole = (plane: TestPlane, project: string, user: string, role: Role) =>
  plane.admin.call("PUT /v1/projects/{project}/members/{user}", { project, user, body: { role } });

export async function addUser(plane: TestPlane, name: string, roles: Record<string, Role> = {}, admin = false) {
  await plane.admin.call("POST /v1/users", { body: { name, admin } });
  for (const [project, role] of Object.entries(roles)) await setRole(plane, project, name, role);
  return tokenFor(plane, { user: name });
}

export async function addProjects(plane: TestPlane, ...names: string[]) {
  for (const name of names) await plane.admin.call("POST /v1/projects", { body: { name } });
}

export const newSession = (rest: Partial<NewSession> = {}): NewSession => ({
  workspace: { kind: "empty" },
  prompt: { text: "Fix it" },
  ...rest,
});

export const auditOf = async (plane: TestPlane, query: object = {}) =>
  (await plane.admin.call("GET /v1/audit", { query })).entries.reverse();
