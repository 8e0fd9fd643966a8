import { Readable } from "node:stream";
import { ByteReader } from "../../protocol/byte-reader.ts";
import { writeChangeset } from "../../protocol/changeset.ts";
import { nameOf } from "../../protocol/tree-paths.ts";
import { lineage, routeBetween, type Version } from "../../protocol/workspace-state.ts";
import { gitOutput } from "../../runner/sources/git.ts";
import type { PathChange } from "../../runner/toolbox/workspace/ledger.ts";
import { type Archive, type ArchiveParts, withArchive } from "./archive.ts";
import { netChanges, reversed } from "./net-changes.ts";
import { readVersions } from "./read.ts";

/**
 * Turns the `rewound` event at `seq` into changesets like a sandbox's, and gives them to `apply` in order. Returns the
 * paths that were left out, because the session never stored what they should hold.
 */
export async function replayRewind(
  parts: Omit<ArchiveParts, "versions">,
  seq: number,
  apply: (changeset: Readable) => Promise<void>,
): Promise<string[]> {
  const { current: to, rewoundFrom: from } = await readVersions(parts.client, parts.session, seq);
  return withArchive({ ...parts, versions: [...lineage(from), ...lineage(to)] }, async (archive) => {
    const groups = await changesBetween(archive, from, to);
    const stored = await archive.gather(idsOf(groups.flat()));
    const atHand = ({ after }: PathChange) => !after || stored.has(after.id);
    const possible = groups.map((changes) => changes.filter(atHand));
    for await (const changeset of changesetsOf(archive, possible)) await apply(changeset);
    return groups.flat().flatMap((change) => (atHand(change) ? [] : change.path));
  });
}

export async function changesBetween(archive: Archive, from: Version, to: Version): Promise<PathChange[][]> {
  const { back, forward } = routeBetween(from, to);
  const checkpoints = [...(await archive.changesIn(back)).map(reversed), ...(await archive.changesIn(forward))];
  // A file that became ignored never left the user's directory.
  return netChanges(checkpoints.map((changes) => changes.filter(({ ignored }) => !ignored)));
}

/** Yields none until the contents of all are at hand. */
export async function* changesetsOf(archive: Archive, groups: PathChange[][]): AsyncGenerator<Readable> {
  const sizes = await archive.require(idsOf(groups.flat()));
  for (const changes of groups)
    yield Readable.from(changesetOf(archive, rulesLast(changes), sizes), { objectMode: false });
}

/** A change to ignore rules is held if it uncovers a file, so the files that go must be gone by then. */
function rulesLast(changes: PathChange[]): PathChange[] {
  const rank = ({ path }: PathChange) => Number(nameOf(path) === ".gitignore");
  return changes.toSorted((a, b) => rank(a) - rank(b));
}

const idsOf = (changes: PathChange[]) => changes.flatMap(({ after }) => after?.id ?? []);

async function* changesetOf(archive: Archive, changes: PathChange[], sizes: Map<string, number>) {
  const input = idsOf(changes)
    .map((id) => `${id}\n`)
    .join("");
  const cutShort = () => new Error("Git stopped reading the earlier files. Check the space in the temporary folder.");
  const blobs = new ByteReader(gitOutput(["cat-file", "--batch=%(objecttype)"], { ...archive.git, input }), cutShort);
  async function* nextBlob(size: number) {
    await blobs.exactly("blob\n".length);
    yield* blobs.chunks(size);
    await blobs.exactly("\n".length);
  }
  try {
    yield* writeChangeset(
      changes.map(({ path, before, after }) => {
        const size = (after && sizes.get(after.id)) ?? 0;
        return { path: Buffer.from(path, "latin1"), before, after, size, content: after ? nextBlob(size) : [] };
      }),
    );
  } finally {
    await blobs.close();
  }
}
