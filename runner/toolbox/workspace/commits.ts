import { once } from "node:events";
import { writeFileSync } from "node:fs";
import type { Writable } from "node:stream";
import { bundleHeader } from "../../../protocol/bundle.ts";
import type { Snapshot } from "../../../protocol/workspace.ts";
import { bytesOf, readPlainFile } from "./disk.ts";
import { type GitContext, GitFailure, git, gitOutput, shallowList } from "./git.ts";
import type { Volume } from "./volume.ts";

const PATIENCE_MS = 120_000;

/**
 * Writes a bundle of the model's commits on top of `head`, and gives their tip; null if there are none, or if its
 * repository is broken. Only that repository's HEAD and objects are read, never its settings.
 */
export async function writeCommits(
  { programs, signal }: GitContext,
  { root, store }: Volume,
  { head, shallow }: Pick<Snapshot, "head" | "shallow">,
  output: Writable,
): Promise<string | null> {
  const tip = resolveHead(`${root}/.git`);
  if (!tip || tip === head) return null;
  const env = store.scratchRepository([`${bytesOf(root)}/.git/objects`]);
  writeFileSync(`${env.GIT_DIR}/shallow`, shallowList(shallow));
  // A FIFO among the objects would hold git for ever.
  const deadline = AbortSignal.timeout(PATIENCE_MS);
  const context = { programs, signal: AbortSignal.any([signal, deadline]) };
  try {
    if (head) await git(context, ["merge-base", "--is-ancestor", head, tip], { env });
    output.write(bundleHeader(head, tip));
    const input = [`${tip}\n`, ...(head ? [`^${head}\n`] : [])];
    const pack = gitOutput(context, ["pack-objects", "--revs", "--stdout", "--quiet"], { env, input });
    for await (const chunk of pack) if (!output.write(chunk)) await once(output, "drain", { signal });
    return tip;
  } catch (error) {
    if (error instanceof GitFailure || deadline.aborted) return null;
    throw error;
  }
}

function resolveHead(gitDir: string): string | undefined {
  const head = readPlainFile(`${gitDir}/HEAD`)?.trim() ?? "";
  const ref = /^ref: (refs\/.+)$/.exec(head)?.[1];
  const packed = () =>
    readPlainFile(`${gitDir}/packed-refs`)
      ?.split("\n")
      .find((line) => line.slice(41) === ref);
  return /^[0-9a-f]{40}\b/.exec(ref ? (readPlainFile(`${gitDir}/${ref}`) ?? packed() ?? "") : head)?.[0];
}
