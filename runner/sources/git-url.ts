import { createHash } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Client } from "../../protocol/client.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { checkGitRef, checkGitUrl } from "../../protocol/git-url.ts";
import { MiB } from "../../protocol/limits.ts";
import type { RepositoryConfig } from "../../protocol/project.ts";
import type { Grounding, WorkspaceSource } from "../../protocol/workspace.ts";
import { inTurn } from "../in-turn.ts";
import { GitError, git, gitBytes, gitRecords, linesOf } from "./git.ts";
import { type AccessRules, accessTo } from "./git-access.ts";
import { describeGit, groundingLimits, instructionsFrom, isInstructionFile, recentCommits } from "./grounding.ts";
import { historyLimits, readShallow } from "./history.ts";
import { readRepositoryConfig } from "./repository-config.ts";
import { sendSnapshot } from "./send-snapshot.ts";
import { KEEP_MS, removeOlder, Store } from "./store.ts";
import { TreeSize } from "./tree-size.ts";

const FETCH_MINUTES = 10;

interface GitSourceOptions extends AccessRules {
  client: Client;
  sessionId: string;
  source: Extract<WorkspaceSource, { kind: "git" }>;
  cacheDir: string;
  signal: AbortSignal;
}

const digest = (text: string) => createHash("sha256").update(text).digest("hex");

/** Fetches a URL and ref into a mirror, and gives the session that commit as its workspace. */
export async function sendGitSource(
  options: GitSourceOptions,
): Promise<{ grounding: Grounding; config: RepositoryConfig }> {
  const { client, sessionId, source, allowLocal, signal } = options;
  checkGitUrl(source.url);
  checkGitRef(source.ref ?? "HEAD");
  const mirrors = resolve(options.cacheDir, "mirrors");
  // What was fetched with a user's keys is never in a mirror that others read.
  const path = join(mirrors, digest(`${allowLocal} ${source.url}`));
  // Git allows one shallow fetch at a time in a repository.
  return inTurn(path, signal, async () => {
    removeOlder(mirrors, KEEP_MS);
    const isNew = !existsSync(path);
    const { mirror, head, tree, branch } = await fetchInto(path, options).catch((error) => {
      if (isNew) rmSync(path, { recursive: true, force: true, maxRetries: 3 });
      throw error;
    });
    const [instructions, commits, config] = await Promise.all([
      inspect(mirror, tree),
      recentCommits(head, mirror.git),
      readRepositoryConfig(mirror, tree),
    ]);
    const local = { commit: mirror.commitSnapshot(tree, head), head, branch, shallow: readShallow(path) };
    await sendSnapshot({ client, sessionId, store: mirror, take: async () => local, signal });
    return { grounding: { git: describeGit({ branch, status: "", commits }), instructions }, config };
  });
}

async function fetchInto(path: string, options: GitSourceOptions) {
  const { url, ref = "HEAD" } = options.source;
  const mirror = new Store(path);
  const access = await accessTo(url, mirror, options);
  const deadline = AbortSignal.timeout(FETCH_MINUTES * 60_000);
  const remote = { ...access.git, signal: AbortSignal.any([options.signal, deadline]) };
  const kept = `refs/sources/${digest(ref)}`;
  const flags = ["--quiet", "--no-tags", "--no-recurse-submodules", `--depth=${historyLimits.commits}`];
  try {
    const listed = await git(["ls-remote", "--symref", "--", access.url, ref], { ...remote, maxBytes: MiB });
    await git(["fetch", ...flags, "--", access.url, `+${ref}:${kept}`], remote);
    const [head = "", tree = ""] = linesOf(await git(["rev-parse", `${kept}^{commit}`, `${kept}^{tree}`], mirror.git));
    return { mirror, head, tree, branch: branchOf(ref, listed) };
  } catch (cause) {
    if (!(cause instanceof GitError) && cause !== deadline.reason) throw cause;
    const why = cause instanceof GitError ? cause.said : `it took more than ${FETCH_MINUTES} minutes`;
    // A fetch that was killed leaves its lock, which would fail every later one.
    if (why.includes(".lock': File exists")) rmSync(path, { recursive: true, force: true });
    throw new DrydockError(
      "invalid",
      `Cannot fetch ${ref} from ${url}: ${why}\nCheck the URL (redirects are not followed) and the ref (a commit needs its full id). For a private or very large repository, clone it and run the agent in the clone.`,
      { cause },
    );
  }
}

function branchOf(ref: string, listed: string): string | null {
  const names = linesOf(listed).map((line) => line.split("\t")[1]);
  const short = ref.replace(/^refs\/heads\//, "");
  const named = names.includes(`refs/heads/${short}`) && !names.includes(`refs/tags/${ref}`) ? short : null;
  return ref === "HEAD" ? (/^ref: refs\/heads\/(\S{1,500})\tHEAD$/m.exec(listed)?.[1] ?? null) : named;
}

/** Refuses an oversized tree, and reads the instructions at its top. */
async function inspect(mirror: Store, tree: string): Promise<Grounding["instructions"]> {
  const size = new TreeSize("Clone it sparsely and run the agent in the clone.");
  const names = [];
  for await (const records of gitRecords(["ls-tree", "-r", "-l", "-z", tree], mirror.git)) {
    for (const record of records) {
      const tab = record.indexOf("\t");
      const path = record.slice(tab + 1);
      size.add(path, Number(record.slice(record.lastIndexOf(" ", tab), tab)) || 0);
      if (isInstructionFile(path)) names.push(path);
    }
  }
  size.checkBytes();
  const files = [];
  for (const path of names.slice(0, groundingLimits.instructionFiles)) {
    const reading = { ...mirror.git, input: `${tree}:${path}\n`, maxBytes: 2 * groundingLimits.instructionBytes };
    const reply = await gitBytes(["cat-file", "--batch=%(objecttype)", "--follow-symlinks"], reading);
    if (reply.toString("latin1", 0, 5) === "blob\n") files.push({ path, bytes: reply.subarray(5, -1) });
  }
  return instructionsFrom(files);
}
