import { realpathSync, statSync } from "node:fs";
import type { Source } from "../../protocol/extensions/place.ts";
import { checkGitRef, checkGitUrl } from "../../protocol/git-url.ts";
import { treeSource } from "../../runner/sources/definitions.ts";
import { git, NOWHERE, userEnvironment } from "../../runner/sources/git.ts";
import { UsageError } from "../exit.ts";
import { say } from "../output/print.ts";
import { withTemporaryFolder } from "../temporary-folder.ts";
import { Folder } from "./files.ts";

/** Where installed files came from. */
export interface Origin {
  source: string;
  ref?: string;
  commit?: string;
}

/** One commit is fetched into a bare repository and never checked out, so nothing in it runs on this machine. */
export async function withRepository<Result>(
  url: string,
  ref: string | undefined,
  use: (source: Source, origin: Origin) => Promise<Result>,
): Promise<Result> {
  checkGitUrl(url);
  if (ref) checkGitRef(ref);
  return withTemporaryFolder("fetch", async (cwd) => {
    const env = { ...userEnvironment(), GIT_DIR: cwd, GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file" };
    const options = { cwd, env, config: { "core.hooksPath": NOWHERE, "transfer.fsckObjects": "true", "gc.auto": "0" } };
    await git(["init", "--quiet", "--bare", "--template="], options);
    await git(
      ["fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", url, ref ?? "HEAD"],
      options,
    );
    const commit = await git(["rev-parse", "FETCH_HEAD^{commit}"], options);
    return use(treeSource(options, commit), { source: url, ref, commit });
  });
}

/** `given` is a folder, or a git URL. With a `ref`, a folder is read as a repository. */
export async function withOrigin<Result>(
  given: string,
  ref: string | undefined,
  use: (source: Source, origin: Origin) => Promise<Result>,
): Promise<Result> {
  const isFolder = !given.includes("://") && statSync(given, { throwIfNoEntry: false })?.isDirectory();
  if (!isFolder && !given.includes(":"))
    throw new UsageError(`${given} is not a folder. Give a folder, or a git URL like https://HOST/OWNER/NAME.`);
  if (!isFolder || ref) return withRepository(isFolder ? realpathSync(given) : given, ref, use);
  const folder = new Folder(realpathSync(given), "project");
  return use(folder, { source: folder.root }).finally(() => {
    for (const problem of folder.problems) say(problem);
  });
}
