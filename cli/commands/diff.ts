import type { Readable } from "node:stream";
import type { Client } from "../../protocol/client.ts";
import type { Session } from "../../protocol/sessions.ts";
import { lineage } from "../../protocol/workspace-state.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { download } from "../download.ts";
import { findSession } from "../find-session.ts";
import { agentHome } from "../home.ts";
import { printBytes, say } from "../output/print.ts";
import { withArchive } from "../timeline/archive.ts";
import { buildPatch } from "../timeline/patch.ts";
import { readTimelineAt, readVersions } from "../timeline/read.ts";
import { shown } from "../tree/paths.ts";

export default async function diff(prefix: string | undefined, options: RemoteOption & { at?: string }): Promise<void> {
  const client = await connect(options);
  await readPatch(client, await findSession(client, prefix), options.at, printBytes);
}

export async function readPatch(
  client: Client,
  found: Session,
  at: string | undefined,
  take: (bytes: Readable) => Promise<void>,
  tell = say,
): Promise<void> {
  const { id: session, workspace, last_seq } = found;
  const { timeline, step } =
    at === undefined
      ? { timeline: await readVersions(client, session, last_seq) }
      : await readTimelineAt(client, found, at);
  const version = step?.version ?? timeline.current;
  const versions = lineage(version);

  // A run's own patch starts from its snapshot, so it is the session's only while there has been no other.
  const stored = timeline.patches.get(version);
  if (stored?.size && versions.every(({ snapshot }) => !snapshot || snapshot === version.snapshot)) {
    return take(download(client, session, stored));
  }
  const treeKey = workspace.kind === "tree" ? workspace.key : undefined;
  await withArchive({ client, session, home: agentHome(), treeKey, versions }, async (archive) => {
    const { bytes, entangled } = await buildPatch(archive, versions);
    if (bytes) await take(bytes);
    else tell(step ? `No files had changed at step ${step.number}.` : "The agent has no changes in this session.");
    for (const path of entangled)
      tell(`${shown(path)}: the agent built on your own edit, so the patch holds that too.`);
  });
}
