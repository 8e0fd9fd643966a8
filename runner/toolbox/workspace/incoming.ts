import { randomUUID } from "node:crypto";
import { createWriteStream, existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { blobId, type Change, readChangeset, sameVersion } from "../../../protocol/changeset.ts";
import { toTreePath } from "../../../protocol/tree-paths.ts";
import { MERGE_BYTES } from "../../sources/merge-text.ts";
import { removeTree } from "./disk.ts";
import type { PathChange } from "./ledger.ts";

/** Another session's checkpoints, on their way into this workspace: their net changes, and the bytes by blob id. */
export class Incoming {
  /** How many checkpoints it has been given. */
  count = 0;
  private readonly net = new Map<string, PathChange>();

  constructor(private readonly folder: string) {
    this.clear();
    mkdirSync(folder, { recursive: true });
  }

  get changes(): PathChange[] {
    return [...this.net.values()].filter(({ before, after, ignored }) => !ignored && !sameVersion(before, after));
  }

  /** Of an `earlier` checkpoint, only the bytes that a change started from are kept. */
  async add(changeset: AsyncIterable<Uint8Array>, earlier: boolean): Promise<void> {
    for await (const { path: bytes, before, after, ignored, content } of readChangeset(changeset)) {
      const path = bytes.toString("latin1");
      const known = this.net.get(path);
      if (!earlier) this.net.set(path, { path, before: known ? known.before : before, after, ignored });
      if (after && (!earlier || after.id === known?.before?.id)) await this.store(after.id, content);
    }
    this.count++;
  }

  fileOf = (id: string) => `${this.folder}/${id}`;
  has = (id: string) => existsSync(this.fileOf(id));
  scratch = () => this.fileOf(randomUUID());

  /** Undefined if it is too large to merge. */
  read(id: string): Buffer | undefined {
    return statSync(this.fileOf(id)).size > MERGE_BYTES ? undefined : readFileSync(this.fileOf(id));
  }

  async store(id: string, content: Change["content"]): Promise<void> {
    const partial = this.scratch();
    await pipeline(content, createWriteStream(partial));
    renameSync(partial, this.fileOf(id));
  }

  keep(bytes: Buffer): string {
    const id = blobId(bytes);
    writeFileSync(this.fileOf(id), bytes);
    return id;
  }

  clear(): void {
    removeTree(toTreePath(this.folder));
  }
}
