import { lstatSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { ByteReader } from "../../protocol/byte-reader.ts";
import { type Change, type FileVersion, fileModes, writeChangeset } from "../../protocol/changeset.ts";
import { toTreePath } from "../../protocol/tree-paths.ts";
import { ripgrep } from "./files/ripgrep.ts";
import type { OperationContext } from "./operation.ts";
import { bytesOf, holdsFile } from "./workspace/disk.ts";
import { GitFailure, git, gitOutput } from "./workspace/git.ts";
import { diffArguments } from "./workspace/patch.ts";
import { Volume } from "./workspace/volume.ts";

type Env = Record<string, string>;

const scratch = (context: OperationContext): Env => new Volume(context).store.scratchRepository();

function versionOf(mode = "", id = ""): FileVersion | null {
  if (Number(mode) === 0) return null;
  const known = fileModes.find((each) => each === mode);
  if (known) return { mode: known, id };
  throw new GitFailure("it changes a submodule");
}

/** Applies the uploaded patch to the commit, in an index. */
async function stage(context: OperationContext, env: Env, commit: string) {
  await git(context, ["read-tree", commit], { env });
  const flags = ["--cached", "--whitespace=nowarn", "--numstat", "--apply"];
  const counts = await git(context, ["apply", ...flags], { env, input: context.upload });
  const raw = await git(context, ["diff-index", "--cached", "--raw", "-z", "--no-renames", commit], { env });
  const changes = [...raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g)].map(
    ([, was, is, from, to, path = ""]) => ({
      path: Buffer.from(path, "latin1"),
      before: versionOf(was, from),
      after: versionOf(is, to),
    }),
  );
  return { counts, changes };
}

async function withContents(
  context: OperationContext,
  env: Env,
  changes: Omit<Change, "size" | "content">[],
  room: number,
) {
  const input = changes.flatMap(({ after }) => (after ? `${after.id}\n` : []));
  const output = gitOutput(context, ["cat-file", "--batch=%(objectsize)"], { env, input });
  const blobs = new ByteReader(output, () => new GitFailure("a file's bytes are missing"));
  const filled: Change[] = [];
  try {
    for (const change of changes) {
      const size = change.after ? Number(await blobs.line()) : 0;
      room -= size;
      if (room < 0) throw new GitFailure("the files that it changes are too large");
      filled.push({ ...change, size, content: [await blobs.exactly(size)] });
      if (change.after) await blobs.line();
    }
    return filled;
  } finally {
    await blobs.close();
  }
}

/** By the rules in the workspace, which is the base's. */
async function ignoredAmong(context: OperationContext, env: Env, paths: Buffer[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const { workspace } = context;
  const run = { env: { ...env, GIT_WORK_TREE: workspace }, input: paths.flatMap((path) => ["./", path, "\0"]) };
  const found = await git(context, ["-C", workspace, "check-ignore", "--no-index", "--stdin", "-z"], run).catch(
    (error) => {
      if (error.message.endsWith("status 1")) return "";
      throw error;
    },
  );
  return found.split("\0").flatMap((path) => path.slice(2) || []);
}

/** None of them writes to the workspace. They share one scratch repository, so call them one at a time. */
export const repairOperations = {
  /** The tree of each commit. */
  async treesOf({ commits }: { commits: string[] }, context: OperationContext) {
    const names = commits.map((commit) => `${commit}^{tree}`);
    return (await git(context, ["rev-parse", ...names], { env: scratch(context) })).trim().split("\n");
  },

  /** Downloads the file. False if the commit has none there. */
  async readCommitted({ commit, path }: { commit: string; path: string }, context: OperationContext) {
    const output = gitOutput(context, ["cat-file", "blob", `${commit}:${path}`], { env: scratch(context) });
    try {
      for await (const chunk of output) await pipeline([chunk], context.download, { end: false });
      return true;
    } catch (error) {
      if (error instanceof GitFailure) return false;
      throw error;
    }
  },

  /** Takes a patch, and downloads what it does to the commit as a changeset. Paths have one character for each byte. */
  async changesOfPatch({ commit, mostBytes }: { commit: string; mostBytes: number }, context: OperationContext) {
    const env = scratch(context);
    try {
      const { counts, changes } = await stage(context, env, commit);
      const added = changes.flatMap(({ path, before }) => (before ? [] : [path]));
      const [ignored, filled] = await Promise.all([
        ignoredAmong(context, env, added),
        withContents(context, env, changes, mostBytes),
      ]);
      await pipeline(writeChangeset(filled), context.download, { end: false });
      const lines = [...counts.matchAll(/^(\d+)\t(\d+)\t/gm)].reduce(
        (sum, [, more, less]) => sum + Number(more) + Number(less),
        0,
      );
      return { ignored, lines };
    } catch (error) {
      if (error instanceof GitFailure) return { problem: error.message.slice(0, 1000) };
      throw error;
    }
  },

  /**
   * Takes a patch, and downloads it as this sandbox's git writes it, less the new files that running the check has
   * made here too. False if it does not apply.
   */
  async rewritePatch({ commit }: { commit: string }, context: OperationContext) {
    const env = scratch(context);
    try {
      const staged = (await stage(context, env, commit)).changes;
      const changes = staged.map((change) => ({ ...change, path: change.path.toString("latin1") }));
      const root = toTreePath(context.workspace);
      const leftovers = changes.filter(({ path, before }) => !before && holdsFile(root, path));
      const input = leftovers.map(({ path }) => bytesOf(`0 ${"0".repeat(40)}\t${path}\0`));
      if (input.length > 0) await git(context, ["update-index", "-z", "--index-info"], { env, input });
      const tree = (await git(context, ["write-tree"], { env })).trim();
      await pipeline(gitOutput(context, [...diffArguments(changes), commit, tree], { env }), context.download, {
        end: false,
      });
      return true;
    } catch (error) {
      if (error instanceof GitFailure) return false;
      throw error;
    }
  },

  /** The plain files that match, ignored or not, each with a stamp that changes when it is written. */
  async listFiles({ globs, most }: { globs: string[]; most: number }, context: OperationContext) {
    const found: { file: string; stamp: string }[] = [];
    const filters = [...globs, "!node_modules", "!site-packages"].map((glob) => `--glob=${glob}`);
    await ripgrep(["--files", "--no-ignore", ...filters], context.workspace, context, (text) => {
      const whole = text.lastIndexOf("\0") + 1;
      for (const path of text.slice(0, whole).split("\0").filter(Boolean)) {
        const file = `${context.workspace}/${path}`;
        const stats = lstatSync(file, { bigint: true, throwIfNoEntry: false });
        if (stats?.isFile() && found.length < most) found.push({ file, stamp: `${stats.ino} ${stats.ctimeNs}` });
      }
      return found.length < most ? whole : "full";
    });
    return found;
  },
};
