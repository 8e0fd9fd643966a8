import { rmSync } from "node:fs";
import { ByteReader } from "../../protocol/byte-reader.ts";
import { toText } from "../../protocol/tree-paths.ts";
import { asRecords, type GitOptions, git, gitOutput, gitRecords, linesOf } from "./git.ts";
import type { Store } from "./store.ts";

export const GITLINK = "160000";

/** A path has one character for each byte. */
export interface Entry {
  mode: string;
  id: string;
  path: string;
}

export const shown = (path: string) => JSON.stringify(toText(path));

export async function* entriesOf(store: Store, commit: string): AsyncGenerator<Entry & { size: number }> {
  for await (const records of gitRecords(["ls-tree", "-r", "-l", "-z", commit], store.git)) {
    for (const record of records) {
      const tab = record.indexOf("\t");
      const [mode = "", , id = "", size] = record.slice(0, tab).split(/ +/);
      yield { mode, id, size: Number(size) || 0, path: record.slice(tab + 1) };
    }
  }
}

/** For blobs that are known to be small. */
export async function* textsOf<Blob extends { id: string }>(
  store: Store,
  blobs: Blob[],
): AsyncGenerator<[Blob, string]> {
  if (blobs.length === 0) return;
  const input = blobs.map(({ id }) => `${id}\n`).join("");
  const output = gitOutput(["cat-file", "--buffer", "--batch=%(objectsize)"], { ...store.git, input });
  const reader = new ByteReader(output, () => new Error("The runner's mirror is damaged."));
  try {
    for (const blob of blobs) {
      const bytes = await reader.exactly(Number(await reader.line()) + 1);
      yield [blob, bytes.toString("latin1", 0, bytes.length - 1)];
    }
  } finally {
    await reader.close();
  }
}

/** Stores these files of the store's own folder as blobs, byte for byte, and gives their ids. */
export async function addFiles(store: Store, files: string[]): Promise<string[]> {
  if (files.length === 0) return [];
  const input = files.map((file) => `${file}\n`).join("");
  return linesOf(await git(["hash-object", "-w", "--no-filters", "--stdin-paths"], { ...store.git, input }));
}

/** A tree that is being changed. It is only ever an index: nothing is checked out. */
export class Draft {
  private constructor(private readonly options: GitOptions) {}

  static async of<Result>(store: Store, commit: string, use: (draft: Draft) => Promise<Result>): Promise<Result> {
    const index = store.scratch();
    const config = { "core.protectHFS": "true", "core.protectNTFS": "true" };
    const options = { ...store.git, env: { ...store.git.env, GIT_INDEX_FILE: index }, config };
    try {
      await git(["read-tree", commit], options);
      return await use(new Draft(options));
    } finally {
      rmSync(index, { force: true });
    }
  }

  /** Each takes the place of whatever is in its way; mode 0 only removes. Git skips a name that could stand for .git. */
  async put(entries: Entry[]): Promise<void> {
    const input = asRecords(entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}`));
    await git(["update-index", "-z", "--index-info"], { ...this.options, input });
  }

  async paths(): Promise<Set<string>> {
    return new Set(await this.records(["ls-files", "-z"]));
  }

  /** Those that the tree's attributes keep in LFS. */
  async inLfs<File extends Entry>(files: File[]): Promise<File[]> {
    const input = asRecords(files.map(({ path }) => path));
    const answers = await this.records(["check-attr", "--cached", "-z", "--stdin", "filter"], input);
    return files.filter(({ mode }, index) => mode.startsWith("100") && answers[3 * index + 2] === "lfs");
  }

  write = () => git(["write-tree"], this.options);

  private async records(args: string[], input?: Buffer): Promise<string[]> {
    const batches = [];
    for await (const records of gitRecords(args, { ...this.options, input })) batches.push(records);
    return batches.flat();
  }
}
