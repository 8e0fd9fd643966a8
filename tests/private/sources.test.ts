import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { blobId, writeChangeset } from "../../protocol/changeset.ts";
import { EgressPolicy } from "../../protocol/policy.ts";
import { vetHost } from "../../runner/egress/decide.ts";
import { sendGitSource } from "../../runner/sources/git-url.ts";
import { mirrorLimits } from "../../runner/sources/mirror.ts";
import { pushChanges } from "../../runner/sources/push.ts";
import { cancel, claim, finished, submit } from "../control-plane/driver.ts";
import { testCa } from "../support/tls.ts";
import { freshUser, scratch } from "../tree/project.ts";
import { receiver } from "../tree/receiver.ts";
import { ADDRESS, GitHost, LFS_RULE, NAME, pointerTo, serveTls, sha256 } from "./git-host.ts";

freshUser();
const { plane, receive } = receiver();
let host: GitHost;
let count = 0;

beforeAll(async () => {
  host = await new GitHost().start();
  const secret = { kind: "stored", value: host.token } as const;
  const body = { url: `${host.url}/corp`, prefix: true, write: true, auth: { kind: "token" }, secret } as const;
  await plane().admin.call("PUT /v1/projects/{project}/repositories", { project: "default", body });
});
afterAll(() => host.close());

function reach(...ports: number[]) {
  const cacheDir = scratch("mirrors");
  const policy = EgressPolicy.parse({ allow: [{ host: ADDRESS, ports: [host.port, ...ports] }] });
  const vet = (name: string, port: number) => vetHost(policy, name, port, async () => [ADDRESS]);
  return {
    cacheDir,
    project: "default",
    allowLocal: false,
    vetHost: vet,
    extraCa: [testCa],
    signal: new AbortController().signal,
  };
}

function send({ url }: { url: string }, options = reach()) {
  const source = { kind: "git", url } as const;
  return receive(source, ({ client, session }) => sendGitSource({ ...options, client, sessionId: session, source }));
}

const withLfs = (pointer: string, more = {}) =>
  host.create(`corp/lfs-${count++}`, { ".gitattributes": LFS_RULE, "a.bin": pointer, "plain.txt": pointer, ...more });

/** Another port of the runner's network, which no rule opens unless the test says so. */
async function neighbour(content = "") {
  const logins: (string | undefined)[] = [];
  const server = await serveTls(({ headers }, response) => {
    logins.push(headers.authorization);
    response.end(content);
  });
  onTestFinished(server.close);
  return { ...server, logins };
}

function offerAt(href: string) {
  const usual = host.hrefOf;
  host.hrefOf = () => href;
  onTestFinished(() => {
    host.hrefOf = usual;
  });
}

test("a submodule, an LFS endpoint and an LFS download cannot reach the runner's disk or network", async () => {
  const inside = await neighbour();
  const onDisk = host.create("corp/on-disk", { "secret.txt": "secret" });
  const parent = (url: string) => host.create(`corp/parent-${count++}`, {}, { sub: [url, onDisk.head] });
  const pointer = host.large("content");
  const configured = (url: string) => withLfs(pointer, { ".lfsconfig": `[lfs]\n\turl = ${url}\n` });
  for (const repository of [parent, configured]) {
    await expect(send(repository(`file://${onDisk.path}`))).rejects.toThrow("which is not read");
    await expect(send(repository(`${inside.url}/x.git`))).rejects.toThrow("not a public address");
  }
  offerAt(`${inside.url}/object`);
  await expect(send(withLfs(pointer))).rejects.toThrow("not a public address");
  const redirecting = await serveTls((_, response) => response.writeHead(302, { location: inside.url }).end());
  onTestFinished(redirecting.close);
  offerAt(redirecting.url);
  await expect(send(withLfs(pointer), reach(redirecting.port))).rejects.toThrow(`Refused ${ADDRESS}:${inside.port}`);
  offerAt(`file://${onDisk.path}/HEAD`);
  await expect(send(withLfs(pointer))).rejects.toThrow("named a file: URL");
  expect(inside.logins).toEqual([]);
});

test("LFS content from another host comes without the credential, and must match its pointer", async () => {
  const storage = await neighbour("content");
  offerAt(`https://${NAME}:${storage.port}/object`);
  const pointer = host.large("content");
  const { files } = await send(withLfs(pointer), reach(storage.port));
  expect(files["a.bin"]).toBe(`100644 ${blobId(Buffer.from("content"))}`);
  expect(files["plain.txt"]).toBe(`100644 ${blobId(Buffer.from(pointer))}`);
  expect(storage.logins).toEqual([undefined]);
  await expect(send(withLfs(host.large("CONTENT")), reach(storage.port))).rejects.toThrow(
    "not what its pointer describes",
  );
  await expect(send(withLfs(pointerTo("never uploaded")))).rejects.toThrow("Object does not exist");
});

test("too much is refused: LFS content before it is downloaded, and a fetch as it grows", async () => {
  await expect(send(withLfs(pointerTo("x").replace("size 1", "size 3000000000")))).rejects.toThrow("more than 2 GiB");
  const usual = { ...mirrorLimits };
  onTestFinished(() => void Object.assign(mirrorLimits, usual));
  mirrorLimits.bytes = 2 ** 20;
  const options = reach();
  const large = host.create("corp/large", { "noise.txt": randomBytes(2 ** 21).toString("base64") });
  await expect(send(large, options)).rejects.toThrow("more than 1 MiB on the runner");
  expect(readdirSync(options.cacheDir)).toEqual([]);
});

test("a runner that takes over makes the same commit, and only a run that was asked may push", async () => {
  const { url, head, git } = host.create("corp/twice", { "a.txt": "a" });
  const content = Buffer.from("b");
  const change = { path: Buffer.from("b.txt"), before: null, after: { mode: "100644", id: blobId(content) } as const };
  const chunks = [];
  for await (const chunk of writeChangeset([{ ...change, size: 1, content: [content] }])) chunks.push(chunk);
  const body = Buffer.concat(chunks);

  async function pushWith(settings: object) {
    await submit(plane(), { settings }, { workspace: { kind: "git", url } });
    const { client, session, append } = await claim(plane());
    try {
      const call = { session, name: "checkpoint", query: { kind: "checkpoint" }, body } as const;
      await client.call("PUT /v1/jobs/{session}/artifacts/{name}", call);
      const checkpoints = [
        { name: "checkpoint", kind: "checkpoint", size: body.length, sha256: sha256(body) } as const,
      ];
      const author = { name: "Dev", email: "dev@example.com" };
      const push = { url, branch: "work", head, checkpoints, author, at: 1e12, message: "Add b" };
      return await pushChanges({ ...reach(), client, sessionId: session }, push);
    } finally {
      await append(finished());
      await cancel(plane(), session);
    }
  }
  await expect(pushWith({})).rejects.toThrow("Nobody asked this run to push");
  const commit = await pushWith({ push: "work" });
  expect([await pushWith({ push: "work" }), git("rev-parse", "work")]).toEqual([commit, commit]);
});
