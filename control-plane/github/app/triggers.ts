import { z } from "zod";
import { GitId } from "../../../protocol/workspace.ts";
import { parse } from "../../api/input.ts";
import { isOwnComment } from "../comments.ts";
import { queuedPull, type Target, targetOf } from "../target.ts";

interface Command {
  verb: "task" | "fix" | "review" | "cancel" | "help";
  text: string;
}

/** What a webhook asks for. Only this is kept of its payload. */
export type Trigger =
  | ({ kind: "failed run"; run: number; attempt: number; queued: ReturnType<typeof queuedPull> } & Target)
  | { kind: "merge group"; commit: string; into: string; thread: number | undefined }
  | { kind: "merge group gone" }
  | ({ kind: "comment"; thread: number; onPull: boolean; author: string; issue: string } & Command);

/** A verb counts only if it is alone on the first line, so that "/agent fix the typo" is a task. */
export function commandIn(comment: string): Command | undefined {
  const [first = "", ...lines] = comment.trim().split(/\r?\n/);
  if (!/^\/agent(\s|$)/i.test(first)) return undefined;
  const [words, rest] = [first.slice("/agent".length).trim(), lines.join("\n").trim()];
  const verb = (["fix", "review", "cancel", "help"] as const).find((known) => known === words.toLowerCase());
  const text = verb ? rest : `${words}\n${rest}`.trim();
  return { verb: verb ?? (text ? "task" : "help"), text };
}

const threadSubject = (thread: number | undefined) => `thread ${thread ?? "none"}`;

const Envelope = z.object({
  action: z.string(),
  repository: z.object({ clone_url: z.url({ protocol: /^https?$/ }) }),
  installation: z.object({ id: z.int() }).optional(),
});

const Run = z.object({
  workflow_run: z.object({
    id: z.int(),
    run_attempt: z.int(),
    conclusion: z.string().nullable(),
    event: z.string(),
    head_branch: z.string().nullable(),
  }),
});
const Group = z.object({ merge_group: z.object({ head_sha: GitId, head_ref: z.string(), base_ref: z.string() }) });
const Comment = z.object({
  issue: z.object({
    number: z.int(),
    title: z.string(),
    body: z.string().nullable(),
    pull_request: z.object({}).optional(),
  }),
  comment: z.object({
    id: z.int(),
    body: z.string(),
    user: z.object({ login: z.string(), type: z.string() }).nullable(),
  }),
});

export const isFailure = (conclusion: string | null) => conclusion === "failure" || conclusion === "timed_out";

type Reading = { identity: unknown; subject: string; trigger: Trigger } | undefined;

const readers = {
  workflow_run(action: string, payload: unknown): Reading {
    const { id: run, run_attempt: attempt, conclusion, event, head_branch } = parse(Run, payload, "body").workflow_run;
    if (action !== "completed" || !isFailure(conclusion)) return undefined;
    const target = targetOf(payload, { sha: "", ref: "" });
    // Or anybody who can open a pull request could spend the project's budget.
    if (target === "fork") return undefined;
    const queued = event === "merge_group" ? queuedPull(head_branch ?? "") : undefined;
    const thread = queued?.number ?? target.thread;
    const trigger = { kind: "failed run", ...target, thread, run, attempt, queued } as const;
    return { identity: [run, attempt], subject: threadSubject(thread), trigger };
  },

  merge_group(action: string, payload: unknown): Reading {
    const { head_sha: commit, head_ref, base_ref } = parse(Group, payload, "body").merge_group;
    const group = { identity: [action, commit], subject: `group ${commit}` };
    if (action === "destroyed") return { ...group, trigger: { kind: "merge group gone" } };
    if (action !== "checks_requested") return undefined;
    const into = base_ref.replace(/^refs\/heads\//, "");
    return { ...group, trigger: { kind: "merge group", commit, into, thread: queuedPull(head_ref)?.number } };
  },

  issue_comment(action: string, payload: unknown): Reading {
    const { issue, comment } = parse(Comment, payload, "body");
    const { id, body, user } = comment;
    // An edit may be by somebody other than the comment's author.
    const command = action === "created" && !isOwnComment(body) && commandIn(body);
    if (!command || user?.type !== "User") return undefined;
    const where = { thread: issue.number, onPull: Boolean(issue.pull_request) };
    const words = { author: user.login, issue: `${issue.title}\n\n${issue.body ?? ""}`.trim() };
    return {
      identity: id,
      subject: threadSubject(issue.number),
      trigger: { kind: "comment", ...where, ...words, ...command },
    };
  },
};

export const isServed = (event: string): event is keyof typeof readers => Object.hasOwn(readers, event);

/** Undefined if the App has nothing to do. Two webhooks with one `identity` are the same event. */
export function readWebhook(event: keyof typeof readers, payload: unknown) {
  const { action, repository, installation } = parse(Envelope, payload, "body");
  const reading = readers[event](action, payload);
  return reading && installation && { ...reading, url: repository.clone_url, installation: installation.id };
}
