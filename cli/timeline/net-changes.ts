import { sameVersion } from "../../protocol/changeset.ts";
import type { PathChange } from "../../runner/toolbox/workspace/ledger.ts";

/**
 * Joins successive checkpoints, so that each path goes straight from its first state to its last. A new group starts
 * where a file is not as the agent left it: the user edited it between two prompts.
 */
export function netChanges(checkpoints: PathChange[][]): PathChange[][] {
  let group = new Map<string, PathChange>();
  const groups = [group];
  const follows = ({ path, before }: PathChange) =>
    !group.has(path) || sameVersion(group.get(path)?.after ?? null, before);
  for (const changes of checkpoints) {
    if (!changes.every(follows)) {
      group = new Map();
      groups.push(group);
    }
    for (const change of changes)
      group.set(change.path, { ...(group.get(change.path) ?? change), after: change.after });
  }
  return groups.map((net) => [...net.values()].filter(({ before, after }) => !sameVersion(before, after)));
}

export const reversed = (changes: PathChange[]): PathChange[] =>
  changes.map((change) => ({ ...change, before: change.after, after: change.before }));
