import { randomBytes } from "node:crypto";
import type { RequestListener } from "node:http";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { origin, rest, startProxy } from "./harness.ts";

const KEY = "canary$&/9f8e+7d6c5b4a";
const stars = (text: string) => "*".repeat(text.length);

async function setUp(handler?: RequestListener, options = {}) {
  const site = await origin(handler, ["api.test", "other.test"]);
  const plain = await origin();
  const second = await origin(undefined, ["api.test"]);
  const ports = [site.port, plain.port];
  const proxy = await startProxy(
    {
      allow: ["api.test", "other.test"].map((host) => ({ host, ports: [...ports, second.port], paths: ["*"] })),
      credentials: [{ secret: "KEY", host: "api.test", ports, env: "API_TOKEN" }],
    },
    { secrets: { KEY, UNUSED: "another-secret" }, ...options },
  );
  const token = proxy.egress.env.API_TOKEN!;
  const headers = { authorization: `Bearer ${token}` };
  return { site, plain, second, proxy, token, headers, url: `https://api.test:${site.port}` };
}

test("the value goes only to its host and port, over TLS, and not along a redirect", async () => {
  const { site, plain, second, proxy, token, headers, url } = await setUp((_, response) =>
    response.writeHead(302, { location: `https://other.test:${site.port}/` }).end(),
  );
  const redirect = await proxy.ask(`${url}/`, { headers });
  expect([redirect.status, site.seen.length]).toEqual([302, 1]);
  await proxy.ask(redirect.headers.location!, { headers });
  await proxy.ask(`http://api.test:${plain.port}/`, { headers });
  await proxy.ask(`https://api.test:${second.port}/`, { headers });
  const sent = [...site.seen, ...plain.seen, ...second.seen].map((request) => request.headers.authorization);
  expect(sent).toEqual([KEY, token, token, token].map((value) => `Bearer ${value}`));
  const { env, files } = proxy.egress;
  expect([...Object.values(env), ...Object.values(files), JSON.stringify(proxy.events)].join()).not.toMatch(
    /canary|another-secret|PRIVATE KEY/,
  );
});

test("a server that cannot be verified gets nothing", async () => {
  const { site, proxy, headers, url } = await setUp(undefined, { extraCa: [] });
  const answer = await proxy.ask(`${url}/`, { headers });
  expect([answer.status, answer.text, site.seen]).toEqual([502, expect.stringContaining("UNABLE_TO_VERIFY"), []]);

  const misnamed = await origin(undefined, ["other.test"]);
  const rule = { host: "api.test", ports: [misnamed.port] };
  const trusting = await startProxy({ allow: [rule], credentials: [{ ...rule, secret: "KEY" }] }, { secrets: { KEY } });
  expect((await trusting.ask(`https://api.test:${misnamed.port}/`)).text).toContain("ALTNAME_INVALID");
});

test("Basic authentication is filled in, and its echo is masked in the status, headers and body", async () => {
  const { site, proxy, token, url } = await setUp(({ headers: { authorization } }, response) => {
    response.writeHead(200, `for ${KEY}`, { "x-echo": authorization, location: `/?k=${encodeURIComponent(KEY)}` });
    response.end(authorization);
  });
  const answer = await proxy.ask(`${url}/`, { headers: { authorization: `Basic ${btoa(`git:${token}`)}` } });
  const sent = btoa(`git:${KEY}`);
  expect(site.seen[0]!.headers.authorization).toBe(`Basic ${sent}`);
  expect(answer).toMatchObject({
    statusMessage: `for ${stars(KEY)}`,
    headers: { "x-echo": `Basic ${stars(sent)}`, location: `/?k=${stars(encodeURIComponent(KEY))}` },
    text: `Basic ${stars(sent)}`,
  });
});

test.each([
  ["identity", Buffer.from],
  ["gzip", gzipSync],
  ["deflate", deflateSync],
  ["br", brotliCompressSync],
])(
  "an echo encoded as %s and sent byte by byte is masked, with no placeholder in the request",
  async (name, encode) => {
    const { proxy, url } = await setUp((_, response) => {
      response.setHeader("content-encoding", name);
      for (const byte of encode(`<${KEY}> <${btoa(KEY)}> can`)) response.write(Buffer.of(byte));
      response.end();
    });
    expect((await proxy.ask(`${url}/`)).text).toBe(`<${stars(KEY)}> <${stars(btoa(KEY))}> can`);
  },
);

test("downloads keep their bytes and length, even an archive that is labelled as encoded", async () => {
  const archive = gzipSync(randomBytes(1 << 20));
  const { proxy, url } = await setUp((request, response) => {
    if (request.url === "/a.tgz") response.setHeader("content-encoding", "gzip");
    response.writeHead(200, { "content-type": "application/octet-stream", "content-length": archive.length });
    response.end(archive);
  });
  for (const path of ["/a.bin", "/a.tgz"]) {
    const { bytes, headers } = await proxy.ask(url + path);
    expect([bytes.equals(archive), headers["content-length"]]).toEqual([true, String(archive.length)]);
  }
});

test("what cannot be checked is not passed on: ranges, unknown encodings and WebSockets", async () => {
  const { site, proxy, url } = await setUp((request, response) => {
    const headers = request.url === "/odd" ? { "content-encoding": "odd" } : { "accept-ranges": "bytes" };
    response.writeHead(request.url === "/part" ? 206 : 200, headers).end(KEY);
  });
  const whole = await proxy.ask(`${url}/`, { headers: { range: "bytes=0-3", "accept-encoding": "zstd" } });
  expect([whole.text, whole.headers["accept-ranges"]]).toEqual([stars(KEY), undefined]);
  expect([site.seen[0]!.headers.range, site.seen[0]!.headers["accept-encoding"]]).toEqual([undefined, "identity"]);
  for (const path of ["/odd", "/part"]) expect((await proxy.ask(url + path)).text).toContain("cannot be checked");
  const socket = await proxy.secure((await proxy.connect(`api.test:${site.port}`)).socket, "api.test");
  socket.write("GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
  expect(await rest(socket)).toMatch(/403.*WebSocket/s);
});

test("a secret that is not set gets no placeholder, and the model is told", async () => {
  const { proxy, token } = await setUp(undefined, { secrets: {} });
  expect([token, proxy.egress.takeRefusals()]).toEqual([undefined, [expect.stringContaining("KEY is not set")]]);
});
