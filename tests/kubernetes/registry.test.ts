import { createHash } from "node:crypto";
import type { ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, test } from "vitest";
import { Images } from "../../runner/sandbox/kubernetes/images.ts";
import { RegistryImage } from "../../runner/sandbox/kubernetes/registry.ts";
import { serve } from "../images/fixtures.ts";

const { signal } = new AbortController();
const login = { serveraddress: "", username: "user", password: "secret" };
const digestOf = (content: object) => `sha256:${createHash("sha256").update(JSON.stringify(content)).digest("hex")}`;

const config = { config: { Entrypoint: ["entry"], Cmd: null, User: "70", Volumes: { "/data": {} } } };
const manifest = { config: { digest: digestOf(config) } };
const index = {
  manifests: [
    { digest: digestOf({}), platform: { os: "unknown", architecture: "unknown" } },
    { digest: digestOf(manifest), platform: { os: "linux", architecture: "amd64" } },
  ],
};

/** A registry that hands out tokens, as the public ones do. `sendBlob` answers for the image's config. */
async function registry({
  isPublic = true,
  sendBlob = (response: ServerResponse): unknown => response.writeHead(307, { location: "/stored" }).end(),
} = {}) {
  const server = await serve(({ url, headers }, response) => {
    const { pathname, searchParams } = new URL(url!, "http://registry");
    const send = (content: object) => response.end(JSON.stringify(content));
    if (pathname === "/token") {
      const known = isPublic || headers.authorization === `Basic ${btoa("user:secret")}`;
      return send({ token: known ? searchParams.get("scope") : "nothing" });
    }
    if (headers.authorization !== "Bearer repository:team/db:pull")
      return response
        .writeHead(401, { "www-authenticate": `Bearer realm="http://${host}/token",service="test"` })
        .end();
    if (pathname === "/stored") return send(config);
    if (pathname.startsWith("/v2/team/db/blobs/")) return sendBlob(response);
    return send(pathname.endsWith(digestOf(manifest)) ? manifest : index);
  });
  const host: string = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return `${host}/team/db`;
}

test("a tag gives the digest of its index, and the config of its Linux image", async () => {
  const name = await registry();
  const image = new RegistryImage(`${name}:17`, undefined, signal);
  expect(await image.pinned()).toBe(`${name}@${digestOf(index)}`);
  expect(await image.config()).toEqual(config.config);
});

test("a private image is shown only with its login", async () => {
  const name = await registry({ isPublic: false });
  await expect(new RegistryImage(name, undefined, signal).pinned()).rejects.toThrow("answered 401");
  expect(await new RegistryImage(`${name}:17@${digestOf(index)}`, login, signal).config()).toEqual(config.config);
});

test("an untrusted image is pinned only if its registry may be asked, and shows it to anybody", async () => {
  // No node is asked.
  const images = new Images(null as never, null as never, null as never, signal);
  const resolve = (name: string, more = {}) => images.resolve(name, () => {}, signal, { mustBePublic: true, ...more });
  const name = await registry();
  expect(await resolve(`${name}:17`)).toBe(`${name}@${digestOf(index)}`);
  const beforeContact = () => Promise.reject(new Error("not that registry"));
  await expect(resolve(`${name}:17`, { beforeContact })).rejects.toThrow("not that registry");
  for (const hidden of [await registry({ isPublic: false }), digestOf(config)])
    await expect(resolve(hidden)).rejects.toMatchObject({ kind: "forbidden" });
});

test("a tag is pinned by its registry if the node makes no container for the question, as with CRI-O", async () => {
  const waiting = { reason: "CreateContainerError", message: "executable file not found" };
  const api = {
    create: async () => {},
    delete: async () => {},
    follow: () => [{ status: { containerStatuses: [{ name: "sandbox", imageID: "", state: { waiting } }] } }],
  };
  const images = new Images(api as never, { lookUp: () => ({}) } as never, { start_seconds: 60 } as never, signal);
  const resolve = (name: string) => images.resolve(`${name}:17`, () => {}, signal);
  const name = await registry();
  expect(await resolve(name)).toBe(`${name}@${digestOf(index)}`);
  await expect(resolve(await registry({ isPublic: false }))).rejects.toThrow(/answered 401. Name it by its digest/);
});

test.each<[string, (response: ServerResponse) => unknown]>([
  ["another image", (response) => response.end("{}")],
  ["more than 4 MiB", (response) => response.end(Buffer.alloc(5 << 20))],
  ["redirects too often", (response) => response.writeHead(307, { location: "again" }).end()],
])("a registry's answer is refused: %s", async (reason, sendBlob) => {
  await expect(new RegistryImage(await registry({ sendBlob }), undefined, signal).config()).rejects.toThrow(reason);
});

test("a redirect to another address without TLS is not followed", async () => {
  let visits = 0;
  const other = await serve((_, response) => response.end(String(++visits)));
  const location = `http://127.0.0.1:${(other.address() as AddressInfo).port}/`;
  const name = await registry({ sendBlob: (response) => response.writeHead(307, { location }).end() });
  await expect(new RegistryImage(name, login, signal).config()).rejects.toThrow("without TLS");
  expect(visits).toBe(0);
});
