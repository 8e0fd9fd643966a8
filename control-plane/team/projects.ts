import { noSuchProject } from "../identity/rights.ts";
import type { Sql } from "../store/database.ts";
import type { Tables } from "../store/tables.ts";

export async function readProject(sql: Sql, name: string): Promise<Tables["projects"]> {
  const project = await sql.selectFrom("projects").selectAll().where("name", "=", name).executeTakeFirst();
  if (!project) throw noSuchProject(name);
  return project;
}
