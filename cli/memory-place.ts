import type { Client } from "../protocol/client.ts";
import type { MemoryPlace } from "../protocol/memory.ts";
import { findProject, type ProjectOption } from "./find-project.ts";
import { treeIfAny } from "./tree/locate.ts";

export type PlaceOptions = ProjectOption & { cwd?: string };

/** The project whose memories a session started with these options would have. */
export async function memoryPlace(client: Client, options: PlaceOptions): Promise<MemoryPlace> {
  if (options.remote) return { project: await findProject(client, options) };
  // A home directory is no project, but the user's own memories are reached from there too.
  const tree = await treeIfAny(options.cwd);
  return { tree: tree?.source.key };
}
