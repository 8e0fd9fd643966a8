import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { scratch } from "../agent.ts";
import { relayGit } from "../git-backend.ts";
import { Operation } from "./description.ts";
import { gitRoutes } from "./git-routes.ts";
import { updateRefs } from "./graphql.ts";
import { pullRoutes } from "./pull-routes.ts";
import { type Account, HostedRepository } from "./repository.ts";
import { type Call, type Reply, type Route, refuse } from "./route.ts";

export interface Grant {
  account: Account;
  /** Such as `{ contents: "write" }`. */
  permissions: Record<string, "read" | "write">;
  /** Their names without the owner; all if absent. */
  repositories?: string[];
}

/** Runs in a route's place. `proceed` runs the route itself, and "drop" cuts the connection. */
type Interception = (call: Call, proceed: () => Promise<Reply>) => Reply | "drop" | Promise<Reply | "drop">;

/**
 * GitHub on loopback, laid out as an Enterprise Server: git at /OWNER/REPO, and the API under /api/v3. Each request
 * and reply is checked against GitHub's description, and `close` throws if any departed from it.
 * To serve another route, pass a table like those in pull-routes.ts to `add`.
 */
export class GitHubStandIn {
  readonly root = scratch("github");
  readonly repositories: HostedRepository[] = [];
  readonly grants = new Map<string, Grant>();
  readonly calls: Call[] = [];
  readonly faults: string[] = [];
  /** Whatever is served outside the API and git, by its path. */
  readonly pages = new Map<string, (request: IncomingMessage, url: URL) => Reply | Promise<Reply>>();
  url = "";
  api = "";
  private readonly routes = new Map<string, Route & { operation: Operation }>();
  private readonly interceptions: { route: string; run: Interception }[] = [];
  private readonly answers = new EventEmitter();
  private stop = () => {};

  /** With `tls`, such as `testCertificate(address)`, it speaks HTTPS. */
  async start({ address = "127.0.0.1", tls }: { address?: string; tls?: { key: string; cert: string } } = {}) {
    this.add({ ...gitRoutes, ...pullRoutes });
    this.pages.set("/api/graphql", (request) => updateRefs(this, request));
    const listener = (request: IncomingMessage, response: ServerResponse) =>
      this.serve(request, response).catch((error) => {
        this.faults.push(`${request.method} ${request.url}: ${error.stack}`);
        response.writeHead(400).end();
      });
    const server = tls ? createTlsServer(tls, listener) : createServer(listener);
    await once(server.listen(0, address), "listening");
    this.url = `${tls ? "https" : "http"}://${address}:${(server.address() as AddressInfo).port}`;
    this.api = `${this.url}/api/v3`;
    this.stop = () => server.close().closeAllConnections();
    return this;
  }

  close() {
    this.stop();
    rmSync(this.root, { recursive: true });
    if (this.faults.length > 0) throw new Error(`Not as GitHub describes it:\n${this.faults.join("\n")}`);
  }

  add(routes: Record<string, Route>) {
    for (const [name, route] of Object.entries(routes))
      this.routes.set(name, { ...route, operation: new Operation(name) });
  }

  /** A repository of the owner `acme`, with these files on `main`. */
  create(files: Record<string, string | Buffer>, name = `project-${this.repositories.length + 1}`) {
    const repository = new HostedRepository(this, 1001 + this.repositories.length, "acme", name);
    repository.push("main", files, "Start");
    this.repositories.push(repository);
    return repository;
  }

  /** By default, like a workflow's token that may write contents and pull requests. */
  token(grant: Partial<Grant> = {}) {
    const token = `ghs_${randomUUID().replaceAll("-", "")}`;
    const account: Account = { login: "github-actions[bot]", type: "Bot" };
    this.grants.set(token, { account, permissions: { contents: "write", pull_requests: "write" }, ...grant });
    return token;
  }

  /** For the next call of a route alone. */
  intercept(route: string, run: Interception) {
    this.interceptions.push({ route, run });
  }

  /** Looks again after each request, until there is something to give. */
  async until<Found>(look: () => Found): Promise<NonNullable<Found>> {
    for (let found = look(); ; found = look()) {
      if (found) return found;
      await once(this.answers, "answered");
    }
  }

  private find(owner: string, repo: string, grant: Grant | undefined) {
    const found = this.repositories.find((known) => known.owner === owner && known.repo === repo);
    return found && (!found.private || (grant && (grant.repositories?.includes(repo) ?? true))) ? found : undefined;
  }

  private async serve(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url!, this.url);
    const page = this.pages.get(url.pathname);
    if (!page && !url.pathname.startsWith("/api/v3/")) return this.serveGit(request, url, response);
    const reply = await (page ? page(request, url) : this.serveApi(request, url));
    this.answers.emit("answered");
    if (reply === "drop") return void response.destroy();
    const { status = 200, body, headers } = reply;
    response.writeHead(status, { "content-type": "application/json; charset=utf-8", ...headers });
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  }

  private async serveApi(request: IncomingMessage, url: URL): Promise<Reply | "drop"> {
    const path = url.pathname.slice("/api/v3".length);
    const route = [...this.routes.values()].find(({ operation }) => operation.match(request.method!, path));
    if (!route) throw new Error("The stand-in has no such route");
    const { operation } = route;
    const params = { ...Object.fromEntries(url.searchParams), ...operation.match(request.method!, path) };
    const sent = await text(request);
    const body = sent ? JSON.parse(sent) : undefined;
    const note = (faults: string[], side: string) =>
      this.faults.push(...faults.map((fault) => `${side} of ${operation.route}: ${fault}`));
    note(operation.requestFaults(params, body), "Request");

    const token = request.headers.authorization?.split(" ")[1] ?? "";
    const grant = this.grants.get(token)!;
    const repository = this.find(params.owner, params.repo, grant)!;
    const call: Call = { route: operation.route, url, params, body, token, grant, repository, github: this };
    this.calls.push(call);
    const proceed = async () => turnAway(route, call) ?? route.answer(call);
    const index = this.interceptions.findIndex((waiting) => waiting.route === operation.route);
    const reply = await (index < 0 ? proceed() : this.interceptions.splice(index, 1)[0].run(call, proceed));
    if (reply === "drop") return reply;
    const checked = operation.reply(reply.status ?? 200, reply.body);
    note(checked.faults, "Reply");
    return { ...reply, body: checked.body };
  }

  /** Fetches alone: the product writes through the API. */
  private async serveGit(request: IncomingMessage, url: URL, response: ServerResponse) {
    const [, owner, repo, rest] = /^\/([^/]+)\/([^/]+?)(?:\.git)?(\/.*)$/.exec(url.pathname) ?? [];
    const password = atob(request.headers.authorization?.slice(6) ?? "").split(":")[1];
    if (!this.find(owner, repo, this.grants.get(password))) {
      return void response.writeHead(401, { "www-authenticate": 'Basic realm="GitHub"' }).end();
    }
    await relayGit(this.root, request, response, {
      GIT_CONFIG_PARAMETERS: "'uploadpack.allowAnySHA1InWant=true'",
      PATH_INFO: `/${owner}/${repo}.git${rest}`,
    });
  }
}

function turnAway({ needs }: Route, { grant, params, repository }: Call): Reply | undefined {
  if (needs === "no token") return undefined;
  if (!grant) return refuse(401, "Bad credentials");
  if (params.repo && !repository) return refuse(404, "Not Found");
  if (!needs) return undefined;
  const [permission, level] = needs.split("=");
  if ([level, "write"].includes(grant.permissions[permission])) return undefined;
  const headers = { "x-accepted-github-permissions": needs };
  return { ...refuse(403, "Resource not accessible by integration"), headers };
}
