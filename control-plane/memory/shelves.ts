import type { MemoryNote } from "../../protocol/memory.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { type SessionRecord, workspaceOf } from "../sessions/record.ts";

/** Where memories are kept. `name` is a user's or a project's; `tree` is empty, except for a local project. */
export interface Shelf {
  scope: MemoryNote["scope"];
  name: string;
  tree: string;
}

export const userShelf = (name: string): Shelf => ({ scope: "user", name, tree: "" });
export const projectShelf = (name: string, tree = ""): Shelf => ({ scope: "project", name, tree });
export const repoShelf = (name: string, url: string) => projectShelf(name, digestOf(url));

/**
 * Others read a shared session's log and steer its agent, so it gets none of its owner's own memories. A fork's code can
 * steer it too, and its answer may be posted in public, so that gets none at all.
 */
export function shelvesOf(session: SessionRecord, local: boolean): Shelf[] {
  const workspace = workspaceOf(session);
  if (workspace.kind === "git" && workspace.foreign) return [];
  const own = session.shared ? [] : [userShelf(session.owner)];
  if (!local) return [...own, projectShelf(session.project)];
  if (workspace.kind === "tree") return [...own, projectShelf(session.project, workspace.key)];
  return workspace.kind === "git" ? [...own, repoShelf(session.project, workspace.url)] : own;
}
