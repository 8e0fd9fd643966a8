import type { Client } from "../protocol/client.ts";
import { DEFAULT_PROJECT } from "../protocol/team.ts";

/** The one named, or else the one that a session would be in: the caller's only project, or the default. */
export async function findProject(client: Client, named: string | undefined): Promise<string> {
  if (named) return named;
  const [only, other] = Object.keys((await client.call("GET /v1/whoami", {})).roles);
  return only && !other ? only : DEFAULT_PROJECT;
}
