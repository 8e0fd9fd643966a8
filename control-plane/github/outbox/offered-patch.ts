import { DrydockError } from "../../../protocol/errors.ts";
import { checkBranch } from "../../../protocol/git-url.ts";
import type { PullRequestOffer } from "../../../protocol/github-app.ts";
import type { RepositoryAuth } from "../../../protocol/repositories.ts";
import { digestOf } from "../../../protocol/sha256.ts";
import { audit } from "../../audit/record.ts";
import type { UserCaller } from "../../identity/callers.ts";
import type { Plane } from "../../plane.ts";
import { writableBinding } from "../../repositories/access.ts";
import { isGitHub } from "../../repositories/matching.ts";
import { type SessionRecord, workspaceOf } from "../../sessions/record.ts";
import type { Sql } from "../../store/database.ts";
import { openPullRequest } from "../pull-request.ts";
import { type Turn, withSite } from "./access.ts";
import { howToDownload, readPatch, resultOf } from "./result.ts";
import { addWork, type PatchOffer } from "./work.ts";

async function urlToOffer(sql: Sql, session: SessionRecord): Promise<string> {
  const source = workspaceOf(session);
  if (source.kind !== "git" || source.foreign) {
    const message =
      "Only a session on a repository's own code, by its URL, can open a pull request. Download the patch.";
    throw new DrydockError("conflict", message);
  }
  const { row, url } = await writableBinding(sql, session.project, source.url);
  const auth: RepositoryAuth = JSON.parse(row.auth);
  if (auth.kind === "ssh") {
    throw new DrydockError("conflict", "A deploy key cannot open a pull request. Bind it with an App or a token.");
  }
  const author = await sql.selectFrom("users").select("admin").where("name", "=", row.author).executeTakeFirst();
  const place = new URL(url);
  if (isGitHub(place) || author?.admin) return url;
  const message = `The server itself would call ${place.host} for the pull request. Ask a server admin to bind it.`;
  throw new DrydockError("forbidden", message);
}

/** Puts a session's patch in the outbox. An equal offer that is still pending there is left to stand. */
export async function offerPatch(
  plane: Plane,
  caller: UserCaller,
  session: SessionRecord,
  asked: { title?: string; into?: string },
): Promise<void> {
  const { sql } = plane.database;
  const { id: session_id, project } = session;
  if (asked.into) checkBranch(asked.into);
  if (session.job) throw new DrydockError("conflict", "A run is under way. Wait for it, or cancel it.");
  const url = await urlToOffer(sql, session);
  const { repair, ending, snapshot, patch, body, verified } = await resultOf(plane, session, "last");
  if (!ending || !patch || !snapshot?.head) {
    throw new DrydockError("conflict", "The session's files are not those of a run that left a patch. Send a prompt.");
  }
  // Git did not write it, so it could be read here as other changes than those that were judged.
  if (repair?.settings.patch !== undefined) {
    throw new DrydockError("conflict", "This session only judged a patch that it was given. Commit that yourself.");
  }
  const { title = session.title, into = snapshot.branch ?? undefined } = asked;
  const offer = { session: session_id, artifact: patch.name, base: snapshot.head, title, into, body, verified };
  const id = digestOf(offer);
  await sql.transaction().execute(async (tx) => {
    await tx.deleteFrom("github_work").where("id", "=", id).where("stage", "=", "done").execute();
    const work = { id, subject: "offer", project, url, session_id, created_at: Date.now() };
    if (!(await addWork(tx, { ...work, step: { stage: "offer", offer } }))) return;
    await audit(tx, caller, "session.pull_request", session_id, { project, url, patch: patch.sha256 });
  });
}

export async function openOffered(turn: Turn, { session, artifact, ...offer }: PatchOffer): Promise<PullRequestOffer> {
  const patch = await readPatch(turn.plane, session, artifact);
  return withSite(turn, { contents: "write", pull_requests: "write" }, async ({ github, repository }) => {
    const into =
      offer.into ?? (await github.request("GET /repos/{owner}/{repo}", { ...repository })).data.default_branch;
    const way = { key: session, branch: into, as: "pull_request", drafts: true } as const;
    const whole = { ...offer, ...way, repository, patch, download: howToDownload(session) };
    const { as, url, number, note } = await openPullRequest(github, whole, into);
    return { status: "delivered", url, number, draft: as === "draft", note };
  });
}
