import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { DrydockError } from "../../../protocol/errors.ts";
import { GitError, git, linesOf } from "../git.ts";
import type { Turn } from "../mirror.ts";
import { explaining, leaseRepository, openRemote, type Remote } from "../remote.ts";
import { resolveUrl, settingsIn, turnFor } from "../submodules.ts";
import { addFiles } from "../trees.ts";
import { type Operation, transfer, usualEndpoint } from "./batch.ts";
import { fileOf, type Pointer } from "./pointer.ts";

const refOf = ({ oid, size }: Pointer) => `refs/lfs/${oid}-${size}`;

/** Brings what the mirror lacks, and gives the blob of each pointer's content. */
export async function lfsBlobs(turn: Turn, remote: Remote, commit: string, pointers: Pointer[]) {
  const { mirror } = turn;
  const listed = await git(["for-each-ref", "--format=%(objectname)%(refname)", "refs/lfs"], mirror.git);
  const blobs = new Map(linesOf(listed).map((line) => [line.slice(40), line.slice(0, 40)]));
  const lacking = pointers.filter((pointer) => !blobs.has(refOf(pointer)));
  await moveContent(turn, remote, commit, "download", lacking, async (moved) => {
    const wrong = moved.find(
      (pointer) => statSync(join(mirror.path, fileOf(pointer)), { throwIfNoEntry: false })?.size !== pointer.size,
    );
    if (wrong) throw new GitError("lfs", `object ${wrong.oid} did not arrive`);
    const ids = await addFiles(mirror, moved.map(fileOf));
    const input = moved.map((pointer, index) => `update ${refOf(pointer)} ${ids[index]}\n`).join("");
    await git(["update-ref", "--stdin"], { ...mirror.git, input });
    for (const [index, pointer] of moved.entries()) blobs.set(refOf(pointer), ids[index] ?? "");
  });
  return (pointer: Pointer) => blobs.get(refOf(pointer)) ?? "";
}

/** Moves content between the mirror's `lfs` folder, which it then empties, and the server that `commit` names. */
export async function moveContent(
  given: Turn,
  remote: Remote,
  commit: string,
  operation: Operation,
  all: Pointer[],
  use = async (_moved: Pointer[]) => {},
): Promise<void> {
  const pointers = [...new Map(all.map(({ oid, size }) => [`${oid} ${size}`, { oid, size }])).values()];
  if (pointers.length === 0) return;
  const written = (await settingsIn(given.mirror, commit, ".lfsconfig")).get("lfs.url");
  const named = written && resolveUrl(remote.url, written);
  const turn = named && named !== usualEndpoint(remote.url) ? turnFor(given, remote.url, named) : given;
  const server = turn.allowLocal ? { remote, href: "" } : await serverOf(turn, remote, named, operation);
  try {
    if (turn.allowLocal) await runGitLfs(remote, named, commit, operation, pointers);
    else await transfer(turn, server.remote, server.href, operation, pointers);
    await use(pointers);
  } catch (error) {
    const nextStep = turn.allowLocal ? "Check that git-lfs is installed and can do so." : "Check them on the git host.";
    explaining(server.remote, `Cannot ${operation} the LFS files of ${remote.url}`, nextStep)(error);
  } finally {
    rmSync(join(turn.mirror.path, "lfs"), { recursive: true, force: true });
  }
}

/** Another server than the repository's own is judged, and bound, like a repository. */
async function serverOf(turn: Turn, remote: Remote, named: string | undefined, operation: Operation) {
  const usual = usualEndpoint(remote.url);
  if (!named || named === usual) return { remote, href: usual };
  if (operation === "upload") {
    const message = `The changes include LFS files, which .lfsconfig keeps at ${named}, and a push writes only to the repository. Apply the patch to a clone.`;
    throw new DrydockError("forbidden", message);
  }
  const url = named.replace(/\/info\/lfs\/?$/, "");
  const other = await openRemote(turn, turn.mirror, url, await leaseRepository(turn, url));
  return { remote: other, href: url === named ? other.url : usualEndpoint(other.url) };
}

/** A local session uses its user's git-lfs, which knows their credentials and their proxy. */
function runGitLfs(
  remote: Remote,
  named: string | undefined,
  commit: string,
  operation: Operation,
  pointers: Pointer[],
) {
  const config = {
    ...remote.git.config,
    "remote.origin.url": remote.url.replace(/^\//, "file:///"),
    ...(named && { "lfs.url": named }),
    "lfs.storage": "lfs",
    "lfs.fetchinclude": "",
    "lfs.fetchexclude": "",
  };
  const options = { ...remote.git, config };
  if (operation === "download") return git(["lfs", "fetch", "origin", commit], options);
  return git(["lfs", "push", "--object-id", "origin", ...pointers.map(({ oid }) => oid)], options);
}
