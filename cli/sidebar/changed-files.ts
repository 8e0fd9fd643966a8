import { isUtf8 } from "node:buffer";
import type { FileVersion } from "../../protocol/changeset.ts";
import type { Client } from "../../protocol/client.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { MiB } from "../../protocol/limits.ts";
import type { Session } from "../../protocol/sessions.ts";
import { lineage } from "../../protocol/workspace-state.ts";
import { gitBytes } from "../../runner/sources/git.ts";
import { agentHome } from "../home.ts";
import { withArchive } from "../timeline/archive.ts";
import { changesAlong } from "../timeline/patch.ts";
import { readVersions } from "../timeline/read.ts";
import { shown } from "../tree/paths.ts";
import type { ChangedFile } from "./messages.ts";

const MOST_FILES = 500;
const FILE_BYTES = 2 * MiB;
const TOTAL_BYTES = 32 * MiB;

/** Both sides of each file in the session's patch. */
export async function changedFiles(client: Client, { id: session, workspace, last_seq }: Session) {
  const versions = lineage((await readVersions(client, session, last_seq)).current);
  const treeKey = workspace.kind === "tree" ? workspace.key : undefined;
  const tooMuch = (what: string) =>
    new DrydockError("too_large", `The changes are over ${what}. Read them with: agent diff ${session}`);

  return withArchive({ client, session, home: agentHome(), treeKey, versions }, async (archive) => {
    const { changes } = await changesAlong(archive, versions);
    if (changes.length > MOST_FILES) throw tooMuch(`${MOST_FILES} files`);
    const sizes = await archive.require(
      changes.flatMap(({ before, after }) => [before?.id ?? [], after?.id ?? []].flat()),
    );
    let total = 0;
    const textOf = async (file: FileVersion | null) => {
      if (!file) return "";
      const size = sizes.get(file.id) ?? 0;
      const standIn = `[${size} bytes that cannot be shown as text: ${file.id}]\n`;
      if (size > FILE_BYTES) return standIn;
      total += size;
      if (total > TOTAL_BYTES) throw tooMuch("32 MiB");
      const bytes = await gitBytes(["cat-file", "blob", file.id], archive.git);
      return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : standIn;
    };
    const files: ChangedFile[] = [];
    for (const { path, before, after } of changes)
      files.push({ path: shown(path), before: await textOf(before), after: await textOf(after) });
    return files;
  });
}
