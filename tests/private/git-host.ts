import { execFileSync } from "node:child_process";
import { createHash, generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer, json } from "node:stream/consumers";
import { jwtVerify } from "jose";
import { commitAll, git, scratch, writeFiles } from "../support/agent.ts";
import { relayGit } from "../support/git-backend.ts";
import { testCertificate } from "../support/tls.ts";

/** Not 127.0.0.1, which a sandbox would take for its own. */
export const ADDRESS = "127.0.0.2";
/** Behind a proxy, npm cannot check a certificate for an address, so registries have a name. */
export const NAME = "packages.test";
export const LFS_RULE = "*.bin filter=lfs diff=lfs merge=lfs -text\n";

export async function serveTls(handler: RequestListener) {
  const server = createServer(testCertificate(ADDRESS, NAME), handler);
  await once(server.listen(0, ADDRESS), "listening");
  const { port } = server.address() as AddressInfo;
  return { port, url: `https://${ADDRESS}:${port}`, close: () => server.close().closeAllConnections() };
}

export const sha256 = (content: string | Buffer) => createHash("sha256").update(content).digest("hex");
export const pointerTo = (content: string | Buffer) =>
  `version https://git-lfs.github.com/spec/v1\noid sha256:${sha256(content)}\nsize ${Buffer.byteLength(content)}\n`;

const reply = (response: ServerResponse, status: number, body: object, type = "vnd.git-lfs+json") =>
  void response.writeHead(status, { "content-type": `application/${type}` }).end(JSON.stringify(body));

/** `git http-backend` behind TLS and a token, with stand-ins for an LFS server and for GitHub's App API. */
export class GitHost {
  readonly root = scratch("git-host");
  readonly token = `canary-git-${randomUUID()}`;
  readonly app = generateKeyPairSync("rsa", { modulusLength: 2048 });
  readonly appTokens = new Map<string, { repositories: string[]; permissions: { contents: string } }>();
  readonly objects = new Map<string, Buffer>();
  readonly requests: { path: string; password: string | undefined }[] = [];
  /** Where the LFS server says that an object is. */
  hrefOf = (repository: string, oid: string) => `${this.url}${repository}/info/lfs/content/${oid}`;
  url = "";
  port = 0;
  private stop = () => {};

  async start() {
    const { url, port, close } = await serveTls((request, response) => this.serve(request, response));
    Object.assign(this, { url, port, stop: close });
    return this;
  }

  close() {
    this.stop();
    rmSync(this.root, { recursive: true });
  }

  /** Keeps the content, and gives the pointer to commit. */
  large(content: string | Buffer) {
    this.objects.set(sha256(content), Buffer.from(content));
    return pointerTo(content);
  }

  /** Makes `NAME.git`. Each submodule is its URL and its commit, by its path. */
  create(name: string, files: Record<string, string>, submodules: Record<string, [string, string]> = {}) {
    const work = mkdtempSync(join(this.root, "work-"));
    const modules = Object.entries(submodules);
    const listed = modules.map(([path, [url]]) => `[submodule "${path}"]\n\tpath = ${path}\n\turl = ${url}\n`);
    writeFiles(work, { ...files, ...(listed.length > 0 && { ".gitmodules": listed.join("") }) });
    commitAll(work);
    for (const [path, [, commit]] of modules)
      git(work, "update-index", "--add", "--cacheinfo", `160000,${commit},${path}`);
    git(work, "commit", "-q", "--allow-empty", "-m", "Add submodules");
    const path = join(this.root, `${name}.git`);
    git(work, "clone", "-q", "--bare", ".", path);
    const run = (...args: string[]) => git(path, ...args).trim();
    return { path, url: `${this.url}/${name}.git`, head: run("rev-parse", "HEAD"), git: run };
  }

  private allows(password: string | undefined, repository: string, writes: boolean) {
    const narrowed = this.appTokens.get(password ?? "");
    if (!narrowed) return password === this.token || (repository.startsWith("/public/") && !writes);
    const named = narrowed.repositories.some((name) => repository.endsWith(`/${name}.git`));
    return named && (!writes || narrowed.permissions.contents === "write");
  }

  private async serve(request: IncomingMessage, response: ServerResponse) {
    const [path] = request.url!.split("?");
    if (path.startsWith("/api/v3/")) return this.issueToken(request, response);
    const password = atob(request.headers.authorization?.slice(6) ?? "").split(":")[1];
    this.requests.push({ path, password });
    const [repository, lfs] = path.split(/\/info\/lfs|\/info\/refs|\/git-\w+-pack/);
    if (!this.allows(password, repository, request.url!.includes("receive-pack") || request.method === "PUT")) {
      return void response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
    }
    if (lfs) return this.serveLfs(repository, lfs, request, response);
    await relayGit(this.root, request, response, { REMOTE_USER: "git", PASSWORD: password });
  }

  private async serveLfs(repository: string, path: string, request: IncomingMessage, response: ServerResponse) {
    const oid = path.split("/content/")[1];
    if (request.method === "PUT") this.objects.set(oid, await buffer(request));
    if (oid) return void response.end(request.method === "GET" ? this.objects.get(oid) : "");
    if (path !== "/objects/batch") return reply(response, 404, { message: "Not found" });
    const { operation, objects } = (await json(request)) as any;
    const answers = objects.map((object: any) =>
      operation === "download" && !this.objects.has(object.oid)
        ? { ...object, error: { code: 404, message: "Object does not exist" } }
        : {
            ...object,
            actions: { [operation]: { href: this.hrefOf(repository, object.oid), header: this.headerFor(request) } },
          },
    );
    reply(response, 200, { objects: answers });
  }

  /** A login that came over SSH is handed back, as the client has no other. */
  private headerFor({ headers }: IncomingMessage) {
    return headers["x-from-ssh"] ? { Authorization: headers.authorization } : undefined;
  }

  private async issueToken(request: IncomingMessage, response: ServerResponse) {
    const signed = request.headers.authorization!.slice(7);
    const valid = await jwtVerify(signed, this.app.publicKey, { issuer: "7", maxTokenAge: 600 }).catch(() => false);
    if (!valid) return reply(response, 401, { message: "A JSON web token could not be decoded" }, "json");
    if (request.url !== "/api/v3/app/installations/42/access_tokens")
      return reply(response, 404, { message: "Not Found" }, "json");
    const token = `canary-app-${randomUUID()}`;
    this.appTokens.set(token, (await json(request)) as any);
    reply(response, 201, { token }, "json");
  }
}

/** The files below these folders that hold the text. */
export function filesHolding(text: string, ...folders: string[]): string[] {
  try {
    return execFileSync("grep", ["-rlF", "--", text, ...folders], { encoding: "utf8" })
      .trim()
      .split("\n");
  } catch (error: any) {
    if (error.status === 1) return [];
    throw error;
  }
}
