import { digestOf } from "../../protocol/sha256.ts";
import { type GitHub, type Repository, unless } from "./client.ts";

const OPENING = "<!-- drydock ";

/** Whether Drydock wrote this text, and so must not take it for a command. */
export const isOwnComment = (body: string) => body.startsWith(OPENING);

/** An invisible first line, by which the text for `key` is found again. */
export const markerOf = (key: unknown) => `${OPENING}${digestOf(key).slice(0, 32)} -->\n`;

/** An issue or a pull request by its number, or a commit. */
type Thread = { number: number } | { commit: string };

/** Writes the one comment for `key` in a thread, or rewrites it, and gives its address. */
export async function putComment(github: GitHub, repository: Repository, thread: Thread, key: string, text: string) {
  const marker = markerOf(key);
  const body = marker + text;
  const comments =
    "number" in thread ? onIssue(github, repository, thread.number) : onCommit(github, repository, thread.commit);
  let viewer: Promise<string | undefined> | undefined;
  for await (const comment of comments.list()) {
    if (!comment.body?.startsWith(marker)) continue;
    // Anybody can copy the marker, and could later edit what was written into their comment.
    viewer ??= loginOf(github);
    const login = await viewer;
    if (login ? comment.user?.login !== login : comment.user?.type !== "Bot") continue;
    if (comment.body !== body) await comments.update(comment.id, body);
    return comment.html_url;
  }
  return (await comments.create(body)).data.html_url;
}

/** An App's token, and so a workflow's, belongs to no user. */
const loginOf = async (github: GitHub) => (await github.request("GET /user").catch(unless(403)))?.data.login;

interface Comments {
  list(): AsyncIterable<{ id: number; html_url: string; body?: string; user: { login: string; type: string } | null }>;
  create(body: string): Promise<{ data: { html_url: string } }>;
  update(id: number, body: string): Promise<unknown>;
}

function onIssue(github: GitHub, repository: Repository, issue_number: number): Comments {
  const path = "/repos/{owner}/{repo}/issues/{issue_number}/comments";
  const issue = { ...repository, issue_number };
  return {
    list: () => github.items((paging) => github.request(`GET ${path}`, { ...issue, ...paging })),
    create: (body) => github.request(`POST ${path}`, { ...issue, body }),
    update: (comment_id, body) =>
      github.request("PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}", { ...repository, comment_id, body }),
  };
}

function onCommit(github: GitHub, repository: Repository, commit_sha: string): Comments {
  const path = "/repos/{owner}/{repo}/commits/{commit_sha}/comments";
  const commit = { ...repository, commit_sha };
  return {
    list: () => github.items((paging) => github.request(`GET ${path}`, { ...commit, ...paging })),
    create: (body) => github.request(`POST ${path}`, { ...commit, body }),
    update: (comment_id, body) =>
      github.request("PATCH /repos/{owner}/{repo}/comments/{comment_id}", { ...repository, comment_id, body }),
  };
}
