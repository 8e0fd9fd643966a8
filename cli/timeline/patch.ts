import type { Readable } from "node:stream";
import { type FileVersion, fileModes, sameVersion } from "../../protocol/changeset.ts";
import { checkpointsOf, type Version } from "../../protocol/workspace-state.ts";
import { asRecords, GitError, git, gitBytes, gitRecords, gitStream } from "../../runner/sources/git.ts";
import { MERGE_BYTES, mergeText } from "../../runner/sources/merge-text.ts";
import type { PathChange } from "../../runner/toolbox/workspace/ledger.ts";
import { diffArguments } from "../../runner/toolbox/workspace/patch.ts";
import { isLink } from "../tree/disk.ts";
import type { Archive } from "./archive.ts";
import { netChanges } from "./net-changes.ts";

interface Patch {
  /** Null if nothing changed. */
  bytes: Readable | null;
  /** Paths where the agent built on an edit of the user's, which the patch therefore holds too. */
  entangled: string[];
}

export async function buildPatch(archive: Archive, line: Version[]): Promise<Patch> {
  const { changes, entangled } = await changesAlong(archive, line);
  if (changes.length === 0) return { bytes: null, entangled: [] };
  await archive.require(changes.flatMap(({ before }) => before?.id ?? []));
  const trees = await Promise.all([writeTree(archive, changes, "before"), writeTree(archive, changes, "after")]);
  return { bytes: gitStream([...diffArguments(changes), ...trees], archive.git), entangled };
}

/** The agent's changes along `line`, replayed on the session's first snapshot. */
export async function changesAlong(archive: Archive, line: Version[]) {
  const first = line.find(({ snapshot }) => snapshot)?.snapshot?.commit;
  const edited = line.some(({ checkpoint, snapshot }) => checkpoint && snapshot?.commit !== first);
  const start = edited && first ? await archive.fetchUntil(() => listTree(archive, first)) : undefined;

  const net = new Map<string, PathChange>();
  const entangled = new Set<string>();
  for (const change of netChanges(await archive.changesIn(checkpointsOf(line))).flat()) {
    const { path } = change;
    const original = start ? (start.get(path) ?? null) : change.before;
    const { before, after: ours } = net.get(path) ?? { before: original, after: original };
    const replayed = await replay(archive, ours, change);
    if (replayed === undefined) entangled.add(path);
    net.set(path, { path, before, after: replayed === undefined ? change.after : replayed });
  }

  const changes = [...net.values()].filter(({ before, after }) => !sameVersion(before, after));
  return { changes, entangled: [...entangled] };
}

/** Makes a change to `ours`, which lacks the user's edits. Undefined if it cannot be parted from them. */
async function replay(archive: Archive, ours: FileVersion | null, { before, after }: PathChange) {
  if (!before || !after || sameVersion(ours, before)) return after;
  if (!ours || [ours, before, after].some(isLink)) return undefined;
  const mode = before.mode === after.mode ? ours.mode : after.mode;
  if (ours.id === before.id) return { mode, id: after.id };
  if (before.id === after.id) return { mode, id: ours.id };

  const sizes = await archive.require([ours.id, before.id, after.id]);
  if (Math.max(...sizes.values()) > MERGE_BYTES) return undefined;
  const read = ({ id }: FileVersion) => gitBytes(["cat-file", "blob", id], archive.git);
  const merged = await mergeText(archive, ...(await Promise.all([read(ours), read(before), read(after)])));
  return merged && !merged.conflicted ? { mode, id: archive.writeObject("blob", merged.text) } : undefined;
}

/** Undefined while the archive lacks part of it. */
export async function listTree(archive: Archive, commit: string) {
  const files = new Map<string, FileVersion>();
  try {
    for await (const records of gitRecords(["ls-tree", "-r", "-z", "--end-of-options", commit], archive.git)) {
      for (const record of records) {
        const [, octal, id = "", path = ""] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(record) ?? [];
        const mode = fileModes.find((known) => known === octal);
        if (mode) files.set(path, { mode, id });
      }
    }
    return files;
  } catch (error) {
    if (error instanceof GitError) return undefined;
    throw error;
  }
}

/** A tree of the changed paths alone. */
async function writeTree(archive: Archive, changes: PathChange[], side: "before" | "after"): Promise<string> {
  const options = { ...archive.git, env: { ...archive.git.env, GIT_INDEX_FILE: archive.scratch() } };
  const entries = changes.flatMap(({ path, [side]: file }) => (file ? `${file.mode} ${file.id}\t${path}` : []));
  const config = { "core.protectNTFS": "false", "core.protectHFS": "false" };
  await git(["update-index", "-z", "--index-info"], { ...options, config, input: asRecords(entries) });
  return git(["write-tree"], { ...options, config });
}
