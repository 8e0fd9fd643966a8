import { posix } from "node:path";
import type { PlannedFile } from "./builder.ts";
import { buildLimits } from "./limits.ts";
import type { SnapshotFiles } from "./snapshot-files.ts";
import { CopySource, ignoreRules } from "./wildcards.ts";

/** The files that a COPY's source takes. */
export type Context = (source: string) => Promise<PlannedFile[]>;

/** A folder of the snapshot, less what the Dockerfile's own ignore file names, or else the folder's. */
export async function openContext(files: SnapshotFiles, folder: string, dockerfile: string): Promise<Context> {
  const texts = [`${dockerfile}.dockerignore`, posix.join(folder, ".dockerignore")].map((path) => files.text(path));
  const isIgnored = ignoreRules((await Promise.all(texts)).find((text) => text !== undefined) ?? "");
  let sources = 0;
  let taken = 0;
  return async (written) => {
    if (++sources > buildLimits.copySources) {
      throw new Error(`the build copies from more than ${buildLimits.copySources} sources. Copy whole folders`);
    }
    const source = new CopySource(written);
    const found: PlannedFile[] = [];
    for await (const { path, ...file } of files.list(folder, source.root)) {
      const placement = source.place(path, false);
      if (!placement || isIgnored(path)) continue;
      found.push({ ...placement, ...file });
      if (++taken > buildLimits.copiedFiles) {
        throw new Error(`the build copies more than ${buildLimits.copiedFiles} files. List some in .dockerignore`);
      }
    }
    if (found.length > 0 || source.hasWildcards) return found;
    throw new Error(
      `${written} is not in the context, which is "${folder}" of the project, without what git or .dockerignore ignores. ` +
        "Check the name, and build.context",
    );
  };
}
