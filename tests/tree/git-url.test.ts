import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { checkGitRef, checkGitUrl } from "../../protocol/git-url.ts";
import type { Grounding } from "../../protocol/workspace.ts";
import { sendGitSource } from "../../runner/sources/git-url.ts";
import { historyLimits } from "../../runner/sources/history.ts";
import { submit } from "../control-plane/driver.ts";
import { serveRepositories } from "../support/git-backend.ts";
import { freshUser, Project, scratch } from "./project.ts";
import { receiver } from "./receiver.ts";

freshUser();
const { plane, receive } = receiver();

// Left to itself, curl takes this name to 127.0.0.1, so only the pin reaches the server.
const HOST = "pinned.localhost";
const ADDRESS = "127.0.0.2";

async function listen(handler: RequestListener) {
  const requests: IncomingMessage[] = [];
  const server = createServer(handler).on("request", (request) => requests.push(request));
  await once(server.listen(0, ADDRESS), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return { server, requests, port, url: `http://${HOST}:${port}/.git` };
}

const serve = (project: Project) => listen(serveRepositories(project.root));

async function send(url: string, { ref, ...options }: any = {}) {
  const source = { kind: "git" as const, url, ref };
  const defaults = { cacheDir: scratch(), project: "default", allowLocal: false, signal: new AbortController().signal };
  let grounding: Grounding;
  const sent = await receive(source, async ({ client, session }) => {
    const vetHost = async () => [ADDRESS];
    ({ grounding } = await sendGitSource({ client, sessionId: session, source, vetHost, ...defaults, ...options }));
  });
  return { ...sent, grounding: grounding! };
}

test("a URL is fetched from the address that was judged, and later only what is new is sent", async () => {
  const project = Project.committed({
    "docs/rules": "Be brief\r\n",
    "AGENTS.md": { link: "docs/rules" },
    a: { run: "1" },
  });
  project.write({ "CLAUDE.md": { link: "/etc/hostname" } });
  const head = project.commit("Second");
  const { url, port } = await serve(project);
  const options = { cacheDir: scratch(), vetHost: vi.fn(async () => [ADDRESS]) };
  const first = await send(url, options);
  expect(options.vetHost.mock.calls).toEqual([[HOST, port]]);
  expect(first).toMatchObject({ files: project.files(), commits: 2, snapshot: { head, branch: "main" } });
  expect(first.grounding.instructions).toEqual([{ path: "AGENTS.md", text: "Be brief" }]);
  expect(first.grounding.git).toMatch(/^Branch: main\nStatus: clean\nLast commits:\n\w+ Second\n\w+ Work$/);
  project.write({ b: "2" });
  project.commit();
  expect((await send(url, options)).objectCounts.slice(1)).toEqual([4]);
});

test("a ref may be a branch, a tag or a commit, and history is bounded", async () => {
  const project = Project.committed();
  const head = project.git("rev-parse", "HEAD");
  project.git("branch", "old");
  project.git("tag", "-a", "-m", "Release", "v1");
  project.growHistory(historyLimits.commits + 5);
  const { url } = await serve(project);
  const cacheDir = scratch();
  expect((await send(url, { cacheDir })).commits).toBe(historyLimits.commits);
  for (const [ref, branch] of Object.entries({ old: "old", v1: null, [head]: null })) {
    expect(await send(url, { ref, cacheDir })).toMatchObject({ commits: 1, snapshot: { head, branch } });
  }
  await expect(send(url, { ref: "missing", cacheDir })).rejects.toThrow(/Cannot fetch missing .*Check the URL/s);
});

test("a refused host is never contacted, and a redirect never followed", async () => {
  const target = await serve(Project.committed());
  const vetHost = () => Promise.reject(new Error("not on the list"));
  const cacheDir = scratch();
  await expect(send(target.url, { vetHost, cacheDir })).rejects.toThrow("not on the list");
  expect(readdirSync(cacheDir)).toEqual([]);
  const { url } = await listen((request, response) => {
    response.writeHead(302, { location: `http://${ADDRESS}:${target.port}${request.url}` }).end();
  });
  await expect(send(url)).rejects.toThrow(/302.*redirects are not followed/s);
  expect(target.requests).toEqual([]);
});

test("the runner's credentials are not offered, and nobody is asked for any", async () => {
  const user = new Project({ ".netrc": "default login me password secret\n" }, process.env.HOME);
  user.git("config", "--global", "http.extraHeader", "Authorization: Bearer secret");
  const { url, requests } = await listen((_request, response) => {
    response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
  });
  await expect(send(url)).rejects.toThrow("terminal prompts disabled");
  expect(new Set(requests.map(({ headers }) => headers.authorization))).toEqual(new Set([undefined]));
});

test("a cancel ends a fetch that hangs, and its connection", async () => {
  const { url, server } = await listen(() => {});
  const cancel = new AbortController();
  const failure = expect(send(url, { signal: cancel.signal })).rejects.toThrow("cancelled");
  const [request] = await once(server, "request");
  const closed = once(request.socket, "close");
  cancel.abort(new Error("cancelled"));
  await Promise.all([failure, closed]);
});

test("only a local session may name a path", async () => {
  const project = Project.committed();
  for (const url of [project.root, `file://${project.root}`]) {
    await expect(send(url)).rejects.toThrow("fetches only https:// and http://");
    expect((await send(url, { allowLocal: true })).files).toEqual(project.files());
  }
});

describe("what is submitted", () => {
  test("is checked before it is logged", async () => {
    const workspace = { kind: "git" as const, url: "https://me:secret@h.example/a" };
    await expect(submit(plane(), {}, { workspace })).rejects.toThrow("holds credentials");
  });

  test.each([
    "https://h.example/a.git",
    "http://[::1]:8080/a",
    "git@h.example:a/b.git",
    "ssh://git@h.example/a",
    "/srv/a b",
  ])("may be %s", (url) => expect(() => checkGitUrl(url)).not.toThrow());

  test.each([
    ...["--upload-pack=x", "ext::sh -c x", "fd::3", "helper://x/y", "ssh://-oProxyCommand=x/y", "-x:y", "h:-x", "../a"],
    ...["https://h.example/a\nb", "https://a.example\\@b.example/", "https://+h.example/", "https:/h.example@x", ""],
  ])("may not be %j", (url) => expect(() => checkGitUrl(url)).toThrow("not one that Drydock fetches"));

  test.each(["https://secret@h.example/a", "ssh://me:secret@h.example/a", "https://h.example/a?token=secret"])(
    "may not hold credentials, nor are they repeated: %s",
    (url) => expect(() => checkGitUrl(url)).toThrow(/^(?!.*secret).*is logged/),
  );

  test.each(["--upload-pack=x", "+main", "a:refs/heads/b", "refs/*", "^a", "a b", "a..b", "a\n", "@{1}"])(
    "may not have the ref %j",
    (ref) => expect(() => checkGitRef(ref)).toThrow("is not a git ref"),
  );
});
