import type { Client } from "../protocol/client.ts";
import { DEFAULT_PROJECT } from "../protocol/team.ts";
import { loadConfig } from "./config/load.ts";
import type { RemoteOption } from "./connect.ts";
import { UsageError } from "./exit.ts";
import { agentHome } from "./home.ts";
import { locateTree } from "./tree/locate.ts";

export interface ProjectOption extends RemoteOption {
  project?: string;
}

/** The project that `agent exec` would use with the same options. */
export async function findProject(client: Client, options: ProjectOption & { cwd?: string }): Promise<string> {
  if (options.project || !options.remote) return options.project ?? DEFAULT_PROJECT;
  const tree = await locateTree(options.cwd ?? ".").catch(() => undefined);
  const { project } = await loadConfig(agentHome(), tree?.root, options);
  const chosen = project ?? (await client.call("GET /v1/whoami", {})).usual_project;
  if (chosen) return chosen;
  throw new UsageError("Choose a project with --project. List yours with `agent projects`.");
}
