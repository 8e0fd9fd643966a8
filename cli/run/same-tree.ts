import type { Session } from "../../protocol/sessions.ts";
import { UsageError } from "../exit.ts";
import type { Tree } from "../tree/locate.ts";

/** Whether a session works in step with a directory of this machine. The result of any other is a patch. */
export const isDelivered = ({ workspace, forked_from }: Session, remote: string | undefined) =>
  workspace.kind === "tree" && !remote && !forked_from;

export function requireSameTree({ id, workspace }: Session, tree: Tree | undefined): Tree | undefined {
  if (workspace.kind !== "tree" || workspace.key === tree?.source.key) return tree;
  throw new UsageError(
    `Session ${id} works on another directory (${workspace.name}). Run this there, or name it with --cwd.`,
  );
}
