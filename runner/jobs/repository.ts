import type { EventOf } from "../../protocol/events.ts";
import { hostedUrl } from "../../protocol/git-url.ts";
import type { Job } from "../../protocol/jobs.ts";
import { fittedTo } from "../../protocol/shorten.ts";
import { hostOf } from "../../protocol/url-host.ts";
import type { GitAuthor, WorkspaceSource } from "../../protocol/workspace.ts";
import { vetHost } from "../egress/decide.ts";
import { authorNamed } from "../sources/author.ts";
import { sendGitSource } from "../sources/git-url.ts";
import { pushChanges } from "../sources/push.ts";
import { authoritiesOf } from "./authorities.ts";
import type { EnvironmentParts } from "./environment.ts";

type Parts = Pick<EnvironmentParts, "job" | "runner" | "lease" | "journal" | "signal">;

const SUBJECT_LENGTH = 72;

/** A fork's code may come from a private host, but its submodules lead to no other. */
export function egressToFetch(job: Pick<Job, "policy" | "source_egress">, source: WorkspaceSource, host: string) {
  const own = job.source_egress && source.kind === "git" && hostedUrl(source.url);
  return (own && hostOf(own) === host && job.source_egress) || job.policy.egress;
}

const reachOf = ({ job, runner, lease, journal, signal }: Parts) => ({
  client: lease.client,
  sessionId: job.session_id,
  project: job.project,
  cacheDir: runner.mirrors,
  allowLocal: runner.local,
  vetHost: (host: string, port: number) => vetHost(egressToFetch(job, journal.state.source, host), host, port),
  extraCa: authoritiesOf(job, runner),
  signal,
});

/** Whom commits name: locally the user as their git knows them, and on a server whoever sent the newest prompt. */
export function authorOf({ runner, journal: { state } }: Parts): GitAuthor | undefined {
  return runner.local ? state.workspace.snapshot?.author : authorNamed(state.asked.by);
}

/** A git URL is fetched before the first request, which needs the repository's instructions. */
export async function fetchSource(parts: Parts): Promise<void> {
  const { journal, signal } = parts;
  const { source, workspace, conversation } = journal.state;
  if (source.kind !== "git" || (workspace.snapshot && conversation.grounding)) return;
  journal.emit({ type: "progress", text: `Fetching ${source.url}` });
  const { problems, ...found } = await sendGitSource({ ...reachOf(parts), source, trusted: parts.job.trusted });
  journal.emit({ type: "grounded", ...found, problems: problems.length > 0 ? problems : undefined });
  await journal.until(() => workspace.snapshot ?? undefined, signal);
}

/** Call it once a finished run's patch and checkpoints are stored. */
export async function pushIfAsked(parts: Parts): Promise<EventOf<"run_finished">["pushed"]> {
  const { job, journal } = parts;
  const { source, workspace, run, conversation, asked, repair } = journal.state;
  const branch = run.settings?.push;
  const head = workspace.snapshot?.head;
  // With no answer, a prompt came too late for this run, and the next one pushes.
  const isDone = repair ? repair.verdict === "verified" : conversation.answer !== undefined;
  if (!branch || source.kind !== "git" || !head || run.cancel || !isDone) return undefined;
  journal.emit({ type: "progress", text: `Pushing to ${branch}` });
  await journal.durable();
  const { title } = asked;
  const subject = fittedTo(title, SUBJECT_LENGTH);
  const commit = await pushChanges(reachOf(parts), {
    url: source.url,
    branch,
    head,
    checkpoints: repair?.chosen?.changes ? [repair.chosen.changes] : workspace.checkpoints,
    author: authorOf(parts) ?? authorNamed("Drydock"),
    at: asked.at,
    message: `${subject}\n\nDrydock-Session: ${job.session_id}`,
  });
  return commit ? { branch, commit } : undefined;
}
