import { createWriteStream, rmSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { BUNDLE_REF } from "../../protocol/bundle.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { checkGitRef } from "../../protocol/git-url.ts";
import { GitError, git, NOWHERE } from "../../runner/sources/git.ts";
import { readShallow } from "../../runner/sources/history.ts";
import { Store } from "../../runner/sources/store.ts";
import { type Repository, userGit } from "./repository.ts";
import type { Shadow } from "./shadow.ts";

const NAME_IS_TAKEN = /non-fast-forward|refusing to fetch into|cannot lock ref/i;

/**
 * Puts the bundle's commits on `branch` or, if that would lose commits or move a checked-out branch, on a new branch
 * beside it. Returns the branch, or null if the tree has no repository that can hold them.
 */
export async function importCommits(shadow: Shadow, bundle: Readable, branch: string): Promise<string | null> {
  const { repository } = shadow;
  checkGitRef(branch);
  if (!repository || (await git(["rev-parse", "--show-object-format"], userGit(repository.top))) !== "sha1") {
    bundle.destroy();
    return null;
  }
  // Older versions of git skip fsck when they fetch from a bundle, so it goes through a repository of ours.
  const shallow = readShallow(repository.commonDir);
  const stage = new Store(shadow.scratch(), {
    "objects/info/alternates": `${join(repository.commonDir, "objects")}\n`,
    ...(shallow.length > 0 && { shallow: `${shallow.join("\n")}\n` }),
  });
  try {
    const file = stage.scratch();
    await pipeline(bundle, createWriteStream(file));
    const refs = await git(["bundle", "unbundle", file, BUNDLE_REF], stage.git);
    const tip = /^[0-9a-f]{40}(?= )/.exec(refs)?.[0];
    if (!tip)
      throw new DrydockError("invalid", "The agent's commits came without their branch. Use the session's patch.");
    stage.write(BUNDLE_REF, `${tip}\n`);
    return await fetchAs(repository, stage, branch).catch((error) => {
      if (!(error instanceof GitError && NAME_IS_TAKEN.test(error.said))) throw error;
      return fetchAs(repository, stage, `${branch.replaceAll("/", "-")}-${tip.slice(0, 8)}`);
    });
  } catch (cause) {
    if (!(cause instanceof GitError)) throw cause;
    const message = `The agent's commits were not imported: ${cause.said}\nThe session's patch has the same changes.`;
    throw new DrydockError("invalid", message, { cause });
  } finally {
    rmSync(stage.path, { recursive: true, force: true });
  }
}

async function fetchAs({ top }: Repository, stage: Store, branch: string) {
  const { cwd, env } = userGit(top);
  const nothingElse = ["tags", "recurse-submodules", "write-fetch-head", "auto-gc", "prune", "write-commit-graph"];
  const args = [
    ...nothingElse.map((option) => `--no-${option}`),
    "--",
    stage.path,
    `${BUNDLE_REF}:refs/heads/${branch}`,
  ];
  const config = { "core.hooksPath": NOWHERE, "core.fsmonitor": "", "fetch.fsckObjects": "true" };
  await git(["fetch", ...args], { cwd, env: { ...env, GIT_ALLOW_PROTOCOL: "file" }, config });
  return branch;
}
