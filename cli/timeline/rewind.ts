import { Readable } from "node:stream";
import { ByteReader } from "../../protocol/byte-reader.ts";
import { writeChangeset } from "../../protocol/changeset.ts";
import { lineage, routeBetween, type Version } from "../../protocol/workspace-state.ts";
import { gitOutput } from "../../runner/sources/git.ts";
import type { PathChange } from "../../runner/toolbox/workspace/ledger.ts";
import { type Archive, type ArchiveParts, withArchive } from "./archive.ts";
import { netChanges, reversed } from "./net-changes.ts";
import { readTimeline } from "./read.ts";

/** Turns the `rewound` event at `seq` into changesets like a sandbox's, and gives them to `apply` in order. */
export async function replayRewind(
  parts: Omit<ArchiveParts, "versions">,
  seq: number,
  apply: (changeset: Readable) => Promise<void>,
): Promise<void> {
  const { current: to, rewoundFrom: from } = await readTimeline(parts.client, parts.session, seq);
  await withArchive({ ...parts, versions: [...lineage(from), ...lineage(to)] }, async (archive) => {
    const groups = await changesBetween(archive, from, to);
    for await (const changeset of changesetsOf(archive, groups)) await apply(changeset);
  });
}

export async function changesBetween(archive: Archive, from: Version, to: Version): Promise<PathChange[][]> {
  const { back, forward } = routeBetween(from, to);
  return netChanges([...(await archive.changesIn(back)).map(reversed), ...(await archive.changesIn(forward))]);
}

/** Yields none until the contents of all are at hand. */
export async function* changesetsOf(archive: Archive, groups: PathChange[][]): AsyncGenerator<Readable> {
  const sizes = await archive.require(idsOf(groups.flat()));
  for (const changes of groups) yield Readable.from(changesetOf(archive, changes, sizes), { objectMode: false });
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
