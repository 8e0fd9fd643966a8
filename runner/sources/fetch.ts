import { MiB } from "../../protocol/limits.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import { GitError, git, linesOf } from "./git.ts";
import { historyLimits } from "./history.ts";
import type { Remote } from "./remote.ts";
import type { Store } from "./store.ts";

/** Whatever comes stays in a pack, where its size is watched. */
function fetch({ url, git: options }: Remote, depth: number, refspecs: string[], config = {}) {
  const flags = ["--quiet", "--no-tags", "--no-recurse-submodules", `--depth=${depth}`];
  return git(["fetch", ...flags, "--", url, ...refspecs], {
    ...options,
    config: { ...options.config, "fetch.unpackLimit": "1", ...config },
  });
}

/** The host's refs that match, and the branch that its HEAD names, if that is among `patterns`. */
export async function listRefs({ url, git: options }: Remote, ...patterns: string[]) {
  const listed = await git(["ls-remote", "--symref", "--", url, ...patterns], { ...options, maxBytes: MiB });
  return {
    ids: new Map(linesOf(listed).map((line) => [line.split("\t")[1], line.slice(0, 40)])),
    defaultBranch: /^ref: refs\/heads\/(\S{1,500})\tHEAD$/m.exec(listed)?.[1] ?? null,
  };
}

/** The host is always asked, so what is in the mirror is of no use to one whom it no longer lets in. */
export async function fetchRef(mirror: Store, remote: Remote, ref: string) {
  const kept = `refs/sources/${sha256Of(ref)}`;
  const { ids, defaultBranch } = await listRefs(remote, ref);
  await fetch(remote, historyLimits.commits, [`+${ref}:${kept}`]);
  const [head = "", tree = ""] = linesOf(await git(["rev-parse", `${kept}^{commit}`, `${kept}^{tree}`], mirror.git));
  const short = ref.replace(/^refs\/heads\//, "");
  const named = ids.has(`refs/heads/${short}`) && !ids.has(`refs/tags/${ref}`) ? short : null;
  return { head, tree, branch: ref === "HEAD" ? defaultBranch : named };
}

export const hasCommit = async (mirror: Store, name: string) =>
  (await git(["cat-file", "--batch-check=%(objecttype)"], { ...mirror.git, input: `${name}\n` })) === "commit";

/** One commit's files, unless they have come from this URL before. */
export async function fetchCommit(mirror: Store, remote: Remote, commit: string): Promise<void> {
  const from = sha256Of(`${remote.credential !== undefined} ${remote.url}`);
  const kept = `refs/commits/${from}/${commit}`;
  if (await hasCommit(mirror, kept)) return;
  // The mirror's other commits are none of this host's business.
  const discreet = { "fetch.negotiationAlgorithm": "noop" };
  await fetch(remote, 1, [`+${commit}:${kept}`], discreet).catch(async (error) => {
    if (!(error instanceof GitError) || !error.said.includes("unadvertised object")) throw error;
    // A host that speaks git's older protocol gives out only the tips of its refs.
    await fetch(remote, historyLimits.commits, [`+refs/heads/*:refs/branches/${from}/*`], discreet);
    await git(["update-ref", kept, commit], mirror.git);
  });
}
