import { existsSync, mkdirSync, renameSync, rmSync, utimesSync } from "node:fs";
import { join, posix } from "node:path";
import { ByteReader } from "../../protocol/byte-reader.ts";
import type { Client } from "../../protocol/client.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { DAY_MS } from "../../protocol/limits.ts";
import { joinPath } from "../../protocol/resolve-path.ts";
import type { Snapshot } from "../../protocol/workspace.ts";
import { type GitOptions, git, gitBytes, gitOutput, gitRecords } from "../sources/git.ts";
import { removeOlder, Store } from "../sources/store.ts";
import type { Blob } from "./builder.ts";
import { buildLimits } from "./limits.ts";

interface Fetching {
  client: Client;
  sessionId: string;
  snapshot: Snapshot;
  /** A store that only sessions of one owner on one source use. */
  path: string;
  signal: AbortSignal;
}

interface ListedFile {
  path: string;
  mode: number;
  blob: string;
}

async function fetchPack(store: Store, pack: string, { client, sessionId: session, signal }: Fetching) {
  const kept = join(store.path, "objects/pack", pack);
  const files = ["pack", "idx"];
  if (files.every((type) => existsSync(`${kept}.${type}`))) {
    for (const type of files) utimesSync(`${kept}.${type}`, new Date(), new Date());
    return;
  }
  const incoming = store.scratch();
  try {
    const input = await client.download("GET /v1/sessions/{session}/packs/{pack}", { session, pack, signal });
    await git(["index-pack", "--stdin", "--fix-thin", `${incoming}.pack`], { ...store.git, input, signal });
    for (const type of files) renameSync(`${incoming}.${type}`, `${kept}.${type}`);
  } finally {
    for (const type of files) rmSync(`${incoming}.${type}`, { force: true });
  }
}

/** A snapshot's files, read from its packs. No volume is involved, so nothing that an agent wrote can be among them. */
export class SnapshotFiles {
  private constructor(
    private readonly git: GitOptions,
    private readonly commit: string,
  ) {}

  static async fetch(fetching: Fetching): Promise<SnapshotFiles> {
    const store = new Store(fetching.path);
    mkdirSync(join(store.path, "objects/pack"), { recursive: true });
    for (const pack of fetching.snapshot.packs) await fetchPack(store, pack, fetching);
    // No build lasts longer than a day.
    for (const folder of ["objects/pack", "scratch"]) removeOlder(join(store.path, folder), DAY_MS);
    return new SnapshotFiles({ ...store.git, signal: fetching.signal }, fetching.snapshot.commit);
  }

  /** Undefined if there is no such file. */
  async text(path: string): Promise<string | undefined> {
    if (/[\n\0]/.test(path)) return undefined;
    const reading = { ...this.git, input: `${this.commit}:${path}\n`, maxBytes: 2 * buildLimits.fileBytes };
    const reply = await gitBytes(["cat-file", "--batch=%(objecttype)", "--follow-symlinks"], reading);
    if (reply.toString("latin1", 0, 5) !== "blob\n") return undefined;
    const bytes = reply.subarray(5, -1);
    if (bytes.length <= buildLimits.fileBytes) return new TextDecoder().decode(bytes);
    throw new DrydockError("too_large", `${path} is larger than 256 KiB. Shorten it.`);
  }

  /** The files at or under `path`. Both it and their names are relative to `folder`. */
  async *list(folder: string, path: string): AsyncGenerator<ListedFile> {
    const start = joinPath(folder, path);
    const options = { ...this.git, env: { ...this.git.env, GIT_LITERAL_PATHSPECS: "1" } };
    for await (const records of gitRecords(["ls-tree", "-r", "-z", this.commit, "--", start], options)) {
      for (const record of records) {
        const [, mode = "", blob, name = ""] = /^(\d+) blob (\w+)\t(.*)$/s.exec(record) ?? [];
        const inFolder = posix.relative(`/${folder}`, `/${Buffer.from(name, "latin1")}`);
        if (blob) yield { path: inFolder, mode: Number.parseInt(mode, 8), blob };
      }
    }
  }

  async *readBlobs(ids: string[]): AsyncGenerator<Blob> {
    const output = gitOutput(["cat-file", "--batch=%(objectsize)"], { ...this.git, input: `${ids.join("\n")}\n` });
    const damaged = () => new Error("the snapshot lacks a file that it lists");
    const reader = new ByteReader(output, damaged);
    try {
      for (const _ of ids) {
        const size = Number(await reader.line());
        if (Number.isNaN(size)) throw damaged();
        yield { size, content: reader.chunks(size) };
        await reader.exactly(1);
      }
    } finally {
      await reader.close();
    }
  }
}
