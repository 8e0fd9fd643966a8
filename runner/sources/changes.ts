import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Artifact } from "../../protocol/artifacts.ts";
import { readChangeset } from "../../protocol/changeset.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import { foldersOf } from "../toolbox/workspace/disk.ts";
import { Spool } from "../workspace/spool.ts";
import { couldBePointer, fileOf, formatPointer, type Pointer, parsePointer } from "./lfs/pointer.ts";
import type { Turn } from "./mirror.ts";
import type { Store } from "./store.ts";
import { addFiles, Draft, type Entry, entriesOf, GITLINK, shown } from "./trees.ts";

/** A path as the session left it. `file` holds its bytes, unless it was deleted. */
type Outcome = Entry & { file: string; size: number };

const DELETED = { mode: "0", id: "0".repeat(40) };

const refusal = (why: string) =>
  new DrydockError("invalid", `The changes cannot be pushed: ${why}. Apply the patch to a clone.`);

/**
 * The tree of `head` with the session's checkpoints applied, and the LFS content that it points to, which is left in
 * the mirror's `lfs` folder. Only checked paths and bytes are used: nothing that git wrote in a sandbox is opened.
 */
export async function changedTree(turn: Turn, head: string, checkpoints: readonly Artifact[]) {
  const { mirror } = turn;
  const folder = mirror.scratch();
  mkdirSync(folder);
  try {
    const outcomes = await replay(turn, checkpoints, folder);
    await refuseSubmodules(mirror, head, outcomes);
    const written = outcomes.filter(({ mode }) => mode !== DELETED.mode);
    await addFiles(
      mirror,
      written.map(({ file }) => relative(mirror.path, file)),
    );
    return await Draft.of(mirror, head, async (draft) => {
      await draft.put([...outcomes.filter(({ mode }) => mode === DELETED.mode), ...written]);
      const paths = await draft.paths();
      const skipped = written.find(({ path }) => !paths.has(path));
      if (skipped) throw refusal(`git does not accept the name ${shown(skipped.path)}`);
      const large = [];
      for (const outcome of await draft.inLfs(written)) large.push(...(await moveToLfs(mirror, outcome)));
      await draft.put(large);
      return { tree: await draft.write(), pointers: large };
    });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Paths that are as they began are left out. */
async function replay({ client, sessionId: session, signal }: Turn, checkpoints: readonly Artifact[], folder: string) {
  const paths = new Map<string, Outcome & { began: Omit<Entry, "path"> }>();
  for (const { name, sha256 } of checkpoints) {
    const stored = await client.download("GET /v1/sessions/{session}/artifacts/{name}", { session, name, signal });
    const spool = await Spool.filled((input) => pipeline(stored, input));
    try {
      if (spool.sha256() !== sha256) throw refusal(`the stored ${name} does not match its checksum`);
      for await (const { path: bytes, before, after, size, content } of readChangeset(spool.read())) {
        const path = bytes.toString("latin1");
        const file = join(folder, sha256Of(path));
        if (after) await pipeline(content, createWriteStream(file));
        paths.set(path, {
          ...(after ?? DELETED),
          path,
          file,
          size,
          began: paths.get(path)?.began ?? before ?? DELETED,
        });
      }
    } finally {
      await spool.discard();
    }
  }
  return [...paths.values()].filter(({ mode, id, began }) => mode !== began.mode || id !== began.id);
}

async function refuseSubmodules(mirror: Store, head: string, outcomes: Outcome[]) {
  const touched = foldersOf(outcomes.map(({ path }) => `${path}/`));
  for await (const { mode, path } of entriesOf(mirror, head)) {
    if (mode === GITLINK && touched.has(path)) throw refusal(`some are inside the submodule ${shown(path)}`);
  }
}

/** As git-lfs does, it leaves alone an empty file and one that is a pointer already. */
async function moveToLfs(mirror: Store, { mode, path, file, size }: Outcome): Promise<(Entry & Pointer)[]> {
  if (size === 0 || (couldBePointer(size) && parsePointer(readFileSync(file, "latin1")))) return [];
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  const pointer = { oid: hash.digest("hex"), size };
  const target = join(mirror.path, fileOf(pointer));
  mkdirSync(dirname(target), { recursive: true });
  renameSync(file, target);
  return [{ ...pointer, mode, path, id: mirror.writeObject("blob", Buffer.from(formatPointer(pointer))) }];
}
