import { setTimeout as sleep } from "node:timers/promises";
import { rootCertificates } from "node:tls";
import { Octokit } from "@octokit/core";
import { EnvHttpProxyAgent, fetch, type RequestInit } from "undici";
import { DrydockError, type ErrorKind, messageOf } from "../../protocol/errors.ts";
import { MiB } from "../../protocol/limits.ts";
import { isPrivateChannel } from "../../protocol/sign-in.ts";

const REQUEST_MS = 60_000;
const ATTEMPTS = 4;
const MOST_PAGES = 100;
const PAGE_SIZE = 100;

interface GitHubOptions {
  /** From `apiOf`, or GITHUB_API_URL. */
  api: string;
  /** Asked before each request, so that it can renew a token that has expired. */
  token(): string | Promise<string>;
  /** A company's certificate authorities, as PEM. */
  ca?: string | undefined;
  /** The longest wait for a rate limit. Beyond it, `rate_limited` is thrown with `retryAfterSeconds`. */
  patienceSeconds?: number;
  signal?: AbortSignal | undefined;
}

export interface Repository {
  owner: string;
  repo: string;
}

export type Permissions = Partial<
  Record<"actions" | "checks" | "contents" | "issues" | "pull_requests", "read" | "write">
>;

type Headers = Record<string, string | number | undefined>;
type Failure = Error & { status?: number; response?: { headers: Headers } };

const kinds: Record<number, ErrorKind> = { 401: "forbidden", 403: "forbidden", 404: "not_found", 410: "not_found" };

/** GitHub's own refusal, as opposed to an outage or a rate limit. Asking again does not help. */
export class Refusal extends DrydockError {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(kinds[status] ?? "conflict", message);
  }
}

/** For `.catch`: a refusal with one of these statuses becomes undefined. */
export const unless =
  (...statuses: number[]) =>
  (error: unknown) => {
    if (error instanceof Refusal && statuses.includes(error.status)) return undefined;
    throw error;
  };

/** The REST API of github.com, of Enterprise Cloud with data residency, or of an Enterprise Server. */
export class GitHub {
  /** Octokit's typed `request`. It throws a `Refusal`, or a DrydockError that is `rate_limited` or `unavailable`. */
  readonly request: Octokit["request"];
  private readonly dispatcher: EnvHttpProxyAgent;
  private readonly send: (url: string, init: RequestInit) => ReturnType<typeof fetch>;

  constructor(private readonly options: GitHubOptions) {
    const { api, ca, signal } = options;
    if (!isPrivateChannel(api)) {
      throw new DrydockError("invalid", `A GitHub token is not sent to ${api}. Use an https URL.`);
    }
    const tls = { ca: ca && [...rootCertificates, ca] };
    const dispatcher = new EnvHttpProxyAgent({ connect: tls, requestTls: tls, maxResponseSize: 64 * MiB });
    const send = (url: string, init: RequestInit) => {
      const signals = [AbortSignal.timeout(REQUEST_MS), ...(signal ? [signal] : [])];
      return fetch(url, { ...init, dispatcher, signal: AbortSignal.any(signals) });
    };
    const octokit = new Octokit({ baseUrl: api.replace(/\/+$/, ""), userAgent: "drydock", request: { fetch: send } });
    octokit.hook.wrap("request", (request, call) =>
      this.persist(call.method, call.url, async () => {
        Object.assign(call.headers, {
          authorization: `Bearer ${await options.token()}`,
          "x-github-api-version": "2022-11-28",
        });
        return request(call);
      }),
    );
    this.dispatcher = dispatcher;
    this.send = send;
    this.request = octokit.request;
  }

  /** Every item of a list. Only the next page's number is taken from `Link`, so the token goes to no other address. */
  async *items<Item>(
    ask: (paging: { page: number; per_page: number }) => Promise<{ data: Item[]; headers: Headers }>,
  ): AsyncGenerator<Item> {
    for (let page = 1, pages = 0; pages < MOST_PAGES; pages++) {
      const { data, headers } = await ask({ page, per_page: PAGE_SIZE });
      yield* data;
      const next = /<([^>]+)>; *rel="next"/.exec(String(headers.link))?.[1];
      if (!next) return;
      page = Number(URL.parse(next)?.searchParams.get("page") ?? page + 1);
    }
    throw new DrydockError(
      "too_large",
      `A list on GitHub has over ${MOST_PAGES * PAGE_SIZE} items, which is the limit.`,
    );
  }

  /** For a client that speaks as an App: a token for one repository and these permissions alone. It lasts an hour. */
  async installationToken(installation: string | number, repo: string, permissions: Permissions): Promise<string> {
    const narrowed = { installation_id: Number(installation), repositories: [repo], permissions };
    return (await this.request("POST /app/installations/{installation_id}/access_tokens", narrowed)).data.token;
  }

  /** Sends a GraphQL mutation, and gives the message of its first error, if it has one. */
  async mutate(query: string, variables: object): Promise<string | undefined> {
    const baseUrl = this.options.api.replace(/(\/v3)?\/*$/, "");
    const { data, headers } = await this.request("POST /graphql", { baseUrl, query, variables });
    const [error]: { type?: string; message: string }[] = data.errors ?? [];
    // GraphQL reports a rate limit with the status 200.
    if (error?.type?.startsWith("RATE_LIMIT")) {
      throw classify("POST /graphql", Object.assign(new Error(error.message), { status: 429, response: { headers } }));
    }
    return error?.message.slice(0, 500);
  }

  /** The end of the text behind a signed link that GitHub gave. That is another host's, and gets no token. */
  async tailOf(link: string, bytes: number): Promise<string> {
    if (!URL.canParse(link) || !isPrivateChannel(link)) throw new Error("GitHub's link is not an https URL.");
    const { ok, status, body } = await this.send(link, {});
    if (!ok || !body) throw new Error(`GitHub's link answered ${status}.`);
    const pieces: Uint8Array[] = [];
    let size = 0;
    for await (const piece of body) {
      pieces.push(piece);
      size += piece.length;
      while (size - (pieces[0]?.length ?? 0) >= bytes) size -= pieces.shift()?.length ?? 0;
    }
    return Buffer.concat(pieces).subarray(-bytes).toString();
  }

  close = () => this.dispatcher.destroy();

  private async persist<Reply>(method: string, route: string, send: () => Promise<Reply>): Promise<Reply> {
    const { patienceSeconds = 120, signal } = this.options;
    // A pull request or a comment may have been made though its reply was lost. Git's objects are the same each time.
    const repeatable = method !== "POST" || /\/git\/(blobs|trees|commits)$/.test(route);
    for (let attempt = 1; ; attempt++) {
      try {
        return await send();
      } catch (cause) {
        signal?.throwIfAborted();
        if (cause instanceof DrydockError) throw cause;
        const error = classify(`${method} ${route}`, cause as Failure);
        const seconds = error.retryAfterSeconds ?? 2 ** attempt / 8;
        const mayPass = error.kind === "rate_limited" || (error.kind === "unavailable" && repeatable);
        if (!mayPass || attempt === ATTEMPTS || seconds > patienceSeconds) throw error;
        await sleep(seconds * 1000, undefined, { signal });
      }
    }
  }
}

function classify(route: string, failure: Failure): DrydockError {
  const { status = 500, response } = failure;
  const headers = response?.headers ?? {};
  const said = messageOf(failure).slice(0, 500);
  const retryAfterSeconds = limitedFor(status, headers, said);
  if (retryAfterSeconds !== undefined) {
    const message = `GitHub's rate limit is used up. Try again in ${retryAfterSeconds} s.`;
    return new DrydockError("rate_limited", message, { retryAfterSeconds });
  }
  if (status >= 500)
    return new DrydockError("unavailable", `GitHub did not answer ${route} (${said}). Try again later.`);
  const needed = headers["x-accepted-github-permissions"];
  const advice = status === 403 && needed ? ` Give the token the permission ${needed}.` : "";
  return new Refusal(status, `GitHub refused ${route} (${status} ${said}).${advice}`);
}

/** In the order that GitHub asks: Retry-After, the reset of an empty quota, else a minute. */
function limitedFor(status: number, headers: Headers, said: string): number | undefined {
  // Making comments and pull requests has a limit of its own, which is reported as a failed validation.
  if (status === 422 && /was submitted too quickly|"code":"abuse"/.test(said)) return 60;
  if (status !== 403 && status !== 429) return undefined;
  const after = Number(headers["retry-after"]);
  if (after >= 0) return after;
  const reset = Number(headers["x-ratelimit-reset"]);
  if (headers["x-ratelimit-remaining"] === "0" && reset) return Math.max(1, Math.ceil(reset - Date.now() / 1000));
  return status === 429 || /rate limit/i.test(said) ? 60 : undefined;
}
