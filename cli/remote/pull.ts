import { readdirSync } from "node:fs";
import type { Client } from "../../protocol/client.ts";
import { isKind } from "../../protocol/errors.ts";
import type { StoredEvent } from "../../protocol/events.ts";
import { readLog } from "../../protocol/history.ts";
import type { Session } from "../../protocol/sessions.ts";
import {
  checkpointsOf,
  foldWorkspace,
  lineage,
  type Version,
  WORKSPACE_EVENTS,
} from "../../protocol/workspace-state.ts";
import { git, gitBytes } from "../../runner/sources/git.ts";
import { MERGE_BYTES } from "../../runner/sources/merge-text.ts";
import type { PathChange } from "../../runner/toolbox/workspace/ledger.ts";
import { download } from "../download.ts";
import { UsageError } from "../exit.ts";
import { type Delivered, Outcomes } from "../run/outcomes.ts";
import { type Archive, withArchive } from "../timeline/archive.ts";
import { netChanges } from "../timeline/net-changes.ts";
import { listTree } from "../timeline/patch.ts";
import { changesBetween, changesetsOf } from "../timeline/rewind.ts";
import { openTreeWriter } from "../tree/apply.ts";
import { readLocal } from "../tree/disk.ts";
import type { Tree } from "../tree/locate.ts";
import { reasonToRefuse } from "../tree/refusals.ts";
import { currentCommit, userGit } from "../tree/repository.ts";
import { Shadow } from "../tree/shadow.ts";
import { bundlesIn, type Progress, Pulled } from "./pulled.ts";

export interface PullParts {
  client: Client;
  home: string;
  session: Session;
  tree: Tree;
  /** Even if nothing shows that the directory holds the session's project. */
  force?: boolean;
}

/** As much of the log as a pull needs. */
export async function logToPull(client: Client, { id, last_seq }: Session): Promise<StoredEvent[]> {
  const log: StoredEvent[] = [];
  for await (const event of readLog(client, id, { through: last_seq, types: WORKSPACE_EVENTS })) log.push(event);
  return log;
}

/** Where a first pull starts from. It throws if the directory looks like another project's. */
export async function startingPoint({ home, session, tree, force }: PullParts, log: StoredEvent[]): Promise<Progress> {
  const earlier = new Pulled(home, tree, session.id).read();
  if (earlier) return earlier;
  const { workspace, id } = session;
  const { repository } = new Shadow(tree, home);
  const isSame = workspace.kind === "tree" && workspace.key === tree.source.key;
  const hasCommits = repository !== null && (await currentCommit(repository)) !== null;
  if (!isSame && !hasCommits && readdirSync(tree.root).every((name) => name === ".git")) {
    return { version: null, bundles: 0 };
  }
  const { snapshot } = foldWorkspace(log);
  const knows = (head: string) =>
    git(["cat-file", "-e", "--end-of-options", head], userGit(tree.root)).then(
      () => true,
      () => false,
    );
  if (force || isSame || !snapshot || (hasCommits && snapshot.head && (await knows(snapshot.head)))) {
    return { version: 0, bundles: 0 };
  }
  const lack = snapshot.head ? `lacks the commit ${snapshot.head.slice(0, 12)} that` : "is not the directory that";
  throw new UsageError(
    `${tree.root} ${lack} session ${id} works from. Pull in an up-to-date clone or an empty folder, or add --force if this is the same project.`,
  );
}

/** Brings what is new in the log into the directory, as one change for each file. */
export async function pullInto(
  parts: PullParts,
  log: StoredEvent[],
): Promise<Delivered & { files: number; problem?: string }> {
  const { client, home, tree } = parts;
  const session = parts.session.id;
  const { versions, current } = foldWorkspace(log);
  const start = await startingPoint(parts, log);
  const pulled = new Pulled(home, tree, session);
  // Files that a killed pull has written must not make the folder look like another project.
  pulled.write(start);

  const shadow = new Shadow(tree, home);
  if (shadow.repository && (await currentCommit(shadow.repository))) shadow.borrowObjects(shadow.repository);
  const writer = openTreeWriter(parts);
  const outcomes = new Outcomes();
  const from = start.version === null ? undefined : versions[start.version];
  const known = [...(from ? lineage(from) : []), ...lineage(current)];
  await withArchive({ client, session, home, treeKey: tree.source.key, versions: known }, async (archive) => {
    const groups = from ? await changesBetween(archive, from, current) : await allFilesOf(archive, current);
    await lendBases(archive, shadow, groups.flat());
    for await (const changeset of changesetsOf(archive, groups)) outcomes.note(await writer.apply(changeset));
  });
  // A folder that is still empty waits for the session's snapshot.
  const version = from || current.snapshot ? current.number : start.version;
  pulled.write({ ...start, version });

  const bundles = bundlesIn(log);
  let branch: string | undefined;
  let problem: string | undefined;
  // A folder that started empty has no history for them to build on.
  for (const bundle of shadow.repository && (await currentCommit(shadow.repository))
    ? bundles.slice(start.bundles)
    : []) {
    try {
      branch = (await writer.importCommits(download(client, session, bundle), `agent/${session}`)) ?? branch;
    } catch (error) {
      if (!isKind(error, "invalid")) throw error;
      problem = error.message;
    }
  }
  if (!problem) pulled.write({ version, bundles: bundles.length });
  return { ...outcomes.summary(), branch, files: outcomes.files, problem };
}

async function allFilesOf(archive: Archive, version: Version): Promise<PathChange[][]> {
  const { snapshot } = version;
  const files = snapshot ? await archive.fetchUntil(() => listTree(archive, snapshot.commit)) : [];
  const line = lineage(version).filter((each) => each.snapshot === snapshot);
  const start = [...files].map(([path, after]) => ({ path, before: null, after }));
  return netChanges([start, ...(await archive.changesIn(checkpointsOf(line)))]);
}

/** A merge needs the text that the agent started from, which this machine may never have had. */
async function lendBases(archive: Archive, shadow: Shadow, changes: PathChange[]): Promise<void> {
  const bases = changes.flatMap(({ path, before, after }) => {
    if (!before || !after) return [];
    const mine = localId(shadow, path);
    return mine && mine !== before.id && mine !== after.id ? before.id : [];
  });
  if (bases.length === 0) return;
  for (const [id, size] of await archive.require(bases)) {
    if (size <= MERGE_BYTES) shadow.writeObject("blob", await gitBytes(["cat-file", "blob", id], archive.git));
  }
}

/** Applying the change reports a path that is refused or cannot be read. */
function localId(shadow: Shadow, path: string): string | undefined {
  try {
    return reasonToRefuse(shadow, path, null, Buffer.alloc(0)) ? undefined : readLocal(shadow.root, path).version?.id;
  } catch {
    return undefined;
  }
}
