import { createWriteStream, mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { createDeflate } from "node:zlib";
import type { Artifact } from "../../protocol/artifacts.ts";
import { type Change, readChangeset } from "../../protocol/changeset.ts";
import type { Client } from "../../protocol/client.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { replaceFile } from "../../protocol/files.ts";
import { checkpointsOf, type Version } from "../../protocol/workspace-state.ts";
import { git, linesOf } from "../../runner/sources/git.ts";
import { looseName, Store } from "../../runner/sources/store.ts";
import type { PathChange } from "../../runner/toolbox/workspace/ledger.ts";
import { download } from "../download.ts";
import { withTemporaryFolder } from "../temporary-folder.ts";

const DOWNLOADS_AT_ONCE = 8;

export interface ArchiveParts {
  client: Client;
  session: string;
  home: string;
  /** The key of the directory that the session began in. If it is on this machine, its shadow spares downloads. */
  treeKey: string | undefined;
  /** The versions whose files may be asked for. */
  versions: Version[];
}

export async function withArchive<Result>(parts: ArchiveParts, use: (archive: Archive) => Promise<Result>) {
  return withTemporaryFolder("history", (folder) => use(new Archive(folder, parts)));
}

/** A scratch repository that fetches a session's file contents as they are needed. A sandbox gives it only checked blobs. */
export class Archive extends Store {
  private readonly checkpoints = new Map<string, Promise<PathChange[]>>();
  /** Not yet fetched. The last is the newest, and so the smallest. */
  private readonly packs: string[];

  constructor(
    folder: string,
    private readonly parts: ArchiveParts,
  ) {
    const { home, treeKey, versions } = parts;
    super(folder);
    if (treeKey) this.write("objects/info/alternates", `${resolve(home, "trees", treeKey, "objects")}\n`);
    this.packs = [...new Set(versions.flatMap(({ snapshot, checkpoint }) => (!checkpoint && snapshot?.packs) || []))];
  }

  /** What each checkpoint changed. The new contents are then here. */
  async changesIn(checkpoints: Artifact[]): Promise<PathChange[][]> {
    const changes = [];
    for (let from = 0; from < checkpoints.length; from += DOWNLOADS_AT_ONCE) {
      const batch = checkpoints.slice(from, from + DOWNLOADS_AT_ONCE).map((checkpoint) => {
        const unpacked = this.checkpoints.get(checkpoint.sha256) ?? this.unpack(checkpoint);
        this.checkpoints.set(checkpoint.sha256, unpacked);
        return unpacked;
      });
      // None may still be writing when a failure removes the folder.
      await Promise.allSettled(batch);
      changes.push(...(await Promise.all(batch)));
    }
    return changes;
  }

  /** Fetches until these blobs are here, and gives their sizes. */
  async require(ids: string[]): Promise<Map<string, number>> {
    const sizes = await this.gather(ids);
    if (ids.every((id) => sizes.has(id))) return sizes;
    throw neverStored();
  }

  /** The same, but it leaves out those that the session never stored. */
  async gather(ids: string[]): Promise<Map<string, number>> {
    const input = ids.map((id) => `${id}\n`).join("");
    for (;;) {
      const lines = linesOf(await git(["cat-file", "--batch-check"], { ...this.git, input }));
      const blobs = lines.map((line) => line.split(" ")).filter(([, type]) => type === "blob");
      if (blobs.length < lines.length && (await this.fetchMore())) continue;
      return new Map(blobs.map(([id = "", , size]) => [id, Number(size)]));
    }
  }

  /** Tries again after each download. */
  async fetchUntil<Found>(attempt: () => Promise<Found | undefined>): Promise<Found> {
    do {
      const found = await attempt();
      if (found) return found;
    } while (await this.fetchMore());
    throw neverStored();
  }

  /** First the checkpoints, then one pack at a time. False once everything is here. */
  private async fetchMore(): Promise<boolean> {
    const { client, session, versions } = this.parts;
    const unread = checkpointsOf(versions).filter(({ sha256 }) => !this.checkpoints.has(sha256));
    if (unread.length) {
      await this.changesIn(unread);
      return true;
    }
    const pack = this.packs.pop();
    if (!pack) return false;
    const file = this.scratch();
    const bytes = await client.download("GET /v1/sessions/{session}/packs/{pack}", { session, pack });
    await pipeline(bytes, createWriteStream(file));
    const name = this.place(file, join("objects", "pack", `pack-${this.packs.length}.pack`));
    await git(["index-pack", name], this.git);
    return true;
  }

  private async unpack(checkpoint: Artifact): Promise<PathChange[]> {
    const changes = [];
    for await (const change of readChangeset(download(this.parts.client, this.parts.session, checkpoint))) {
      const { path, before, after, ignored } = change;
      changes.push({ path: path.toString("latin1"), before, after, ignored });
      if (!after) continue;
      const file = this.scratch();
      await pipeline(asObject(change), createDeflate({ level: 0 }), createWriteStream(file));
      this.place(file, looseName(after.id));
    }
    return changes;
  }

  private place(file: string, name: string): string {
    const target = join(this.path, name);
    mkdirSync(dirname(target), { recursive: true });
    replaceFile(file, target);
    return target;
  }
}

const neverStored = () =>
  new DrydockError(
    "not_found",
    "A checkpoint names contents that the session never stored. Try an earlier step, or get a run's own patch with `agent artifacts`.",
  );

async function* asObject({ size, content }: Change) {
  yield Buffer.from(`blob ${size}\0`);
  yield* content;
}
