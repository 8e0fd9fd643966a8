import { closeSync, openSync, realpathSync, rmdirSync, symlinkSync, unlinkSync, writeFileSync } from "node:fs";
import { ByteReader } from "../../../protocol/byte-reader.ts";
import { changesetLimits, type FileMode, type FileVersion } from "../../../protocol/changeset.ts";
import { parentOf } from "../../../protocol/tree-paths.ts";
import { ensureFolder, foldersOf, hasCode, isClosedToUs, isGone, onDisk, removeTree, statOf } from "./disk.ts";
import { type GitContext, gitOutput } from "./git.ts";
import type { Ledger } from "./ledger.ts";
import type { Volume } from "./volume.ts";

/** Writes these files byte for byte, clearing away whatever stands in their place. */
export async function checkOut(context: GitContext, volume: Volume, ledger: Ledger, files: Map<string, FileVersion>) {
  const { root, store } = volume;
  for (const folder of [...foldersOf(files.keys())].sort()) ensureFolder(`${root}/${folder}`);
  const packed = [];
  for (const [path, { mode, id }] of files) {
    if (ledger.isPacked(path, id)) packed.push({ path, mode, id });
    else await writeEntry(`${root}/${path}`, mode, store.readCopy(path, id).content);
  }
  if (packed.length === 0) return;

  // Unlike git's own checkout, cat-file knows nothing of attributes, filters or names that git dislikes.
  const output = gitOutput(context, ["cat-file", "--buffer", "--batch=%(objectsize)"], {
    env: store.scratchRepository(),
    input: [packed.map(({ id }) => `${id}\n`).join("")],
  });
  const blobs = new ByteReader(output, () => new Error("The volume's packs are damaged."));
  try {
    for (const { path, mode, id } of packed) {
      const size = await blobs.line();
      if (!/^\d+$/.test(size)) throw new Error(`The snapshot's packs lack blob ${id}.`);
      await writeEntry(`${root}/${path}`, mode, blobs.chunks(Number(size)));
      await blobs.line();
    }
    await blobs.upTo(1);
  } finally {
    await blobs.close();
  }
}

export async function writeEntry(
  file: string,
  mode: FileMode,
  content: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
) {
  if (mode === "120000") {
    let target = Buffer.alloc(0);
    for await (const chunk of content)
      target = Buffer.concat([target, chunk]).subarray(0, changesetLimits.pathBytes + 1);
    return inPlaceOf(file, () => symlinkSync(target, onDisk(file)));
  }
  const fd = inPlaceOf(file, () => openSync(onDisk(file), "wx", mode === "100755" ? 0o755 : 0o644));
  try {
    for await (const chunk of content) writeFileSync(fd, chunk);
  } finally {
    closeSync(fd);
  }
}

/** Most files of a large checkout are new, so it looks for what is in the way only when `create` finds something. */
function inPlaceOf<Result>(file: string, create: () => Result): Result {
  try {
    return create();
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
    removeTree(file);
    return create();
  }
}

/** Removes a file, and the folders that this leaves empty. Nothing behind a symlink is touched. */
export function removeFile(root: string, path: string) {
  const file = `${root}/${path}`;
  try {
    if (realpathSync.native(onDisk(parentOf(file)), "latin1") !== parentOf(file)) return;
    ensureFolder(parentOf(file));
    if (statOf(file)?.isDirectory()) return;
    unlinkSync(onDisk(file));
    for (let folder = parentOf(path); folder; folder = parentOf(folder)) rmdirSync(onDisk(`${root}/${folder}`));
  } catch (error) {
    if (!isGone(error) && !isClosedToUs(error) && !hasCode(error, "ENOTEMPTY", "EEXIST")) throw error;
  }
}
