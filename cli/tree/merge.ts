import { rmSync, writeFileSync } from "node:fs";
import { gitBytes } from "../../runner/sources/git.ts";
import type { Store } from "../../runner/sources/store.ts";
import { MERGE_BYTES } from "./disk.ts";
import { currentCommit } from "./repository.ts";
import type { Shadow } from "./shadow.ts";

const LABELS = ["yours", "base", "agent"];

export const hasMarkers = (text: Buffer) => text.includes(`<<<<<<< ${LABELS[0]}`);

/** Undefined if the shadow lacks it, or it is too large to merge. */
export async function readBlob(shadow: Shadow, id: string): Promise<Buffer | undefined> {
  const { repository } = shadow;
  const read = async () => {
    const options = { ...shadow.git, input: `${id}\n`, maxBytes: 2 * MERGE_BYTES };
    const reply = await gitBytes(["cat-file", "--batch=%(objecttype)"], options);
    const blob = reply.subarray("blob\n".length, -1);
    return reply.toString("latin1", 0, 5) === "blob\n" && blob.length <= MERGE_BYTES ? blob : undefined;
  };
  const blob = await read();
  if (blob || !repository || !(await currentCommit(repository))) return blob;
  // A tree that was never sent has lent no objects yet.
  shadow.borrowObjects(repository);
  return read();
}

/** Undefined if any of them is binary. */
export async function mergeText(store: Store, ours: Buffer, base: Buffer, theirs: Buffer) {
  if ([ours, base, theirs].some((side) => side.includes(0))) return undefined;
  const files = [ours, base, theirs].map((side) => {
    const file = store.scratch();
    writeFileSync(file, side);
    return file;
  });
  let conflicted = false;
  // The exit code counts the conflicts.
  const answers = (code: number) => {
    conflicted = code < 128;
    return conflicted;
  };
  try {
    const labels = LABELS.flatMap((label) => ["-L", label]);
    const text = await gitBytes(["merge-file", "--stdout", ...labels, ...files], { ...store.git, answers });
    return { text, conflicted };
  } finally {
    for (const file of files) rmSync(file);
  }
}
