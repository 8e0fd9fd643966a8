import { createHash, randomBytes, X509Certificate } from "node:crypto";
import { once } from "node:events";
import net from "node:net";
import { buffer, text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { companyProxy, listen, noNames, origin, rest, startProxy } from "./harness.ts";

const host = "app.test";
const allowing = (port: number, extra = {}) => ({ allow: [{ host, ports: [port], ...extra }] });
const get = (path: string, name: string, more = "") => `GET ${path} HTTP/1.1\r\nHost: ${name}\r\n${more}\r\n`;
const CLOSE = "Connection: close\r\n";

describe("plain HTTP", () => {
  test("carries a request, and records it without its query", async () => {
    const site = await origin(async (request, response) => response.end(`${request.url} ${await text(request)}`));
    const proxy = await startProxy(allowing(site.port));
    const headers = { "proxy-authorization": "Basic eDp5", connection: "x-hop", "x-hop": "1", "x-kept": "1" };
    const answer = await proxy.ask(`http://${host}:${site.port}/a?token=t`, { method: "POST", body: "12345", headers });
    expect(answer.text).toBe("/a?token=t 12345");
    expect(Object.keys(site.seen[0]!.headers).sort()).toEqual(["connection", "content-length", "host", "x-kept"]);
    expect(await proxy.event()).toEqual({
      type: "egress",
      host,
      port: site.port,
      method: "POST",
      path: "/a",
      allowed: true,
      reason: `allowed by the allow rule "${host}:${site.port}"`,
      bytes_sent: 5,
      bytes_received: 16,
    });
  });

  test("names the rule that refused, tells the model once, and looks nothing up", async () => {
    const proxy = await startProxy({ allow: [{ host: "*" }], deny: [{ host: "*.test" }] });
    for (const url of [`http://${host}/`, `https://${host}/`]) {
      const answer = await proxy.ask(url);
      expect([answer.status, answer.text]).toEqual([403, expect.stringContaining('the deny rule "*.test"')]);
    }
    await proxy.ask(`http://${host}/again`);
    expect(proxy.lookups).toEqual([]);
    expect(proxy.egress.takeRefusals()).toEqual([
      `Drydock's proxy refused GET app.test:80/: denied by the deny rule "*.test".`,
      `Drydock's proxy refused app.test:443: denied by the deny rule "*.test".`,
    ]);
    expect(proxy.egress.takeRefusals()).toEqual([]);
  });

  test("a wildcard does not open a name that resolves to loopback", async () => {
    const site = await origin();
    const proxy = await startProxy({ allow: [{ host: "*.test", ports: [site.port] }] });
    for (const scheme of ["http", "https"]) {
      expect((await proxy.ask(`${scheme}://${host}:${site.port}/`)).text).toContain("not a public address (loopback)");
    }
    expect(site.seen).toEqual([]);
  });

  test("looks up once for a connection, answers in order, and judges each request", async () => {
    const site = await origin((request, response) => response.end(`<${request.url}>`));
    const proxy = await startProxy(allowing(site.port));
    const at = `${host}:${site.port}`;
    const socket = proxy.dial();
    socket.write(get(`http://${at}/1`, at) + get(`http://${at}/2`, "other.test") + get(`http://${at}/3`, at, CLOSE));
    expect(await rest(socket)).toMatch(/<\/1>.*403.*Host header.*<\/3>/s);
    expect(proxy.lookups).toEqual([host]);
    expect(site.seen[0]!.socket).toBe(site.seen[1]!.socket);
  });

  test("falls over between the judged addresses, and reports when none answers", async () => {
    const site = await origin();
    const resolve = async () => ["127.0.0.3", "127.0.0.1"];
    const proxy = await startProxy(allowing(site.port), { resolve });
    expect((await proxy.ask(`http://${host}:${site.port}/`)).text).toBe("hello");
    const denying = await startProxy({ ...allowing(site.port), deny: [{ host: "127.0.0.1" }] }, { resolve });
    const answer = await denying.ask(`http://${host}:${site.port}/`);
    expect([answer.status, answer.text]).toEqual([502, expect.stringContaining("ECONNREFUSED")]);
  });

  test("asks again when a kept connection turns out to be closed", async () => {
    const site = await origin((request, response) => (site.seen.length === 1 ? request.destroy() : response.end("ok")));
    const proxy = await startProxy(allowing(site.port));
    await proxy.ask(`http://${host}:${site.port}/`);
    expect((await proxy.ask(`http://${host}:${site.port}/`)).text).toBe("ok");
    expect(site.seen).toHaveLength(3);
  });

  test("a download that the server cuts short does not look whole", async () => {
    const site = await origin((_, response) => response.write("part", () => response.destroy()));
    const proxy = await startProxy(allowing(site.port));
    await expect(proxy.ask(`http://${host}:${site.port}/`)).rejects.toThrow(/aborted|hang up/);
    expect((await proxy.event()).reason).toContain("failed");
  });

  test("a wish for HTTP/2 is served as an ordinary request", async () => {
    const site = await origin(async (request, response) => response.end(await text(request)));
    const proxy = await startProxy(allowing(site.port));
    const request = { method: "POST", body: "sent", headers: { connection: "Upgrade", upgrade: "h2c" } };
    expect((await proxy.ask(`http://${host}:${site.port}/`, request)).text).toBe("sent");
    expect(site.seen[0]!.headers.upgrade).toBeUndefined();
  });
});

describe("tunnels", () => {
  test.each([
    ["blind", {}, false],
    ["opened", { methods: ["POST"] }, true],
  ])("a large body crosses a %s one both ways unchanged", async (_, rule, opened) => {
    const body = randomBytes(2 << 20).toString("hex");
    const site = await origin(async (request, response) => response.end(await buffer(request)), [host]);
    const proxy = await startProxy(allowing(site.port, rule));
    const response = await proxy.open(`https://${host}:${site.port}/`, { method: "POST", body });
    const { issuer } = new X509Certificate((response.socket as any).getPeerCertificate().raw);
    const sessionCa = new X509Certificate(proxy.egress.files[proxy.egress.env.NODE_EXTRA_CA_CERTS!]!);
    expect(issuer === sessionCa.subject).toBe(opened);
    const digest = (data: string) => createHash("sha256").update(data).digest("hex");
    expect(digest(await text(response))).toBe(digest(body));
    const event = await proxy.event();
    expect(event.reason).toMatch(/^allowed by the allow rule "[^"]*"$/);
    for (const count of [event.bytes_sent, event.bytes_received]) expect(count / body.length).toBeCloseTo(1, 1);
  });

  test.each(["other.test", ""])("the server name %j ends a blind tunnel before a byte is passed on", async (name) => {
    const server = net.createServer();
    const reached = once(server, "connection");
    const port = await listen(server);
    const proxy = await startProxy(allowing(port));
    await expect(proxy.secure((await proxy.connect(`${host}:${port}`)).socket, name)).rejects.toThrow();
    expect(await rest((await reached)[0])).toBe("");
    expect(await proxy.event()).toMatchObject({ allowed: false, reason: expect.stringContaining("TLS") });
  });

  test("plain HTTP in a tunnel has its Host checked", async () => {
    const site = await origin();
    const proxy = await startProxy(allowing(site.port));
    const { socket } = await proxy.connect(`${host}:${site.port}`);
    socket.write(get("/", host) + get("http://other.test/", host) + get("/", "other.test", CLOSE));
    expect((await rest(socket)).match(/HTTP\/1.1 \d+/g)).toEqual(["HTTP/1.1 200", "HTTP/1.1 403", "HTTP/1.1 403"]);
  });

  test("an opened tunnel applies method, path and Host rules", async () => {
    const site = await origin(undefined, [host]);
    const proxy = await startProxy(allowing(site.port, { methods: ["GET"], paths: ["/public/*"] }));
    const status = async (path: string, request = {}) =>
      (await proxy.ask(`https://${host}:${site.port}${path}`, request)).status;
    expect(await status("/public/a", { headers: { "x-http-method-override": "PUT" } })).toBe(200);
    expect(await status("/private")).toBe(403);
    expect(await status("/public/../private")).toBe(403);
    expect(await status("/public/a", { method: "PUT" })).toBe(403);
    expect(await status("/public/a", { body: "data" })).toBe(403);
    expect(await status("/public/a", { headers: { host: "other.test" } })).toBe(403);
    expect(site.seen.map(({ headers }) => headers["x-http-method-override"])).toEqual([undefined]);
  });

  test("SOCKS5 carries a protocol whose server speaks first, and a half-closed connection", async () => {
    const server = net.createServer({ allowHalfOpen: true }, (socket) => {
      socket.write("banner ");
      socket.on("data", (data) => socket.write(data)).on("end", () => socket.end(" bye"));
    });
    const port = await listen(server);
    const proxy = await startProxy(allowing(port));
    const socks = (name: string, command = 1) => {
      const socket = proxy.dial();
      socket.write(Buffer.of(5, 1, 0, 5, command, 0, 3, name.length, ...Buffer.from(name), port >> 8, port & 255));
      return socket;
    };
    const socket = socks(host);
    socket.on("data", (data) => data.includes("banner") && socket.end("ping\n"));
    expect(await rest(socket)).toBe("\x05\0\x05\0\0\x01\0\0\0\0\0\0banner ping\n bye");
    expect(await proxy.event()).toMatchObject({ allowed: true, bytes_sent: 5, bytes_received: 16 });
    expect((await rest(socks("other.test"))).charCodeAt(3)).toBe(2);
    expect((await rest(socks(host, 3))).charCodeAt(3)).toBe(7);
    expect(proxy.lookups).toEqual([host]);
  });

  test.each([
    [{ paths: ["/live"] }, /101.*first echo/s],
    [{ methods: ["GET"] }, /403.*upload/s],
  ])("a WebSocket under the rule %j", async (rule, expected) => {
    const site = await origin(undefined, [host]);
    site.server.on("upgrade", (_, socket) => {
      socket.write("HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nfirst ");
      socket.once("data", (data) => socket.end(data));
    });
    const proxy = await startProxy(allowing(site.port, rule));
    const socket = await proxy.secure((await proxy.connect(`${host}:${site.port}`)).socket, host);
    socket.write(get("/live", host, "Connection: Upgrade\r\nUpgrade: websocket\r\n"));
    socket.once("data", () => socket.write("echo"));
    expect(await rest(socket)).toMatch(expected);
  });

  test("a server's no to a WebSocket reaches the client, and leaves no unjudged way in", async () => {
    const site = await origin((_, response) => response.writeHead(400).end("not here"));
    const proxy = await startProxy(allowing(site.port, { paths: ["/live"] }));
    const { socket } = await proxy.connect(`${host}:${site.port}`);
    socket.write(get("/live", host, "Connection: Upgrade\r\nUpgrade: websocket\r\n") + get("/other", host));
    expect(await rest(socket)).toMatch(/400.*not here$/s);
    expect(site.seen.map(({ url }) => url)).toEqual(["/live"]);
  });
});

describe("a company's proxy", () => {
  test.each(["http", "https"])("over %s gets names and its password, and presets still hold", async (scheme) => {
    const site = await origin(undefined, ["registry.npmjs.org"]);
    const company = await companyProxy(site.port, "me:p@ss", scheme === "https" ? ["127.0.0.1"] : undefined);
    const upstream = `${scheme}://me:p%40ss@127.0.0.1:${company.port}`;
    const proxy = await startProxy({}, { upstream, resolve: noNames });
    expect((await proxy.ask("https://registry.npmjs.org/@a%2fb")).text).toBe("hello");
    expect((await proxy.ask("http://pypi.org/simple/")).text).toBe("relayed http://pypi.org/simple/");
    expect((await proxy.ask("https://registry.npmjs.org/a", { method: "PUT" })).text).toContain("only downloads");
    expect(company.tunnels).toEqual(["registry.npmjs.org:443"]);
    expect(site.seen.map(({ headers }) => headers["proxy-authorization"])).toEqual([undefined]);
  });

  test("does not get to show the sandbox its password", async () => {
    const company = await origin(({ headers }, response) =>
      response.writeHead(503).end(headers["proxy-authorization"]),
    );
    const upstream = `me:password@127.0.0.1:${company.port}`;
    const proxy = await startProxy({ allow: [{ host }] }, { upstream, resolve: noNames });
    const answer = await proxy.ask(`http://${host}/`, { method: "TRACE", headers: { "max-forwards": "0" } });
    expect([answer.text, company.seen[0]!.headers["max-forwards"]]).toEqual([`Basic ${"*".repeat(16)}`, undefined]);
  });

  test("is passed by for exceptions, keeps the address guard, and reports a wrong password", async () => {
    const site = await origin();
    const company = await companyProxy(site.port, "me:right");
    const allow = [{ host, ports: [site.port] }, { host: "named.example" }, { host: "*" }];
    const resolve = (name: string) => (name.endsWith(".internal") ? noNames() : Promise.resolve(["127.0.0.1"]));
    const upstream = `me:wrong@127.0.0.1:${company.port}`;
    const proxy = await startProxy({ allow }, { upstream, noProxy: "localhost, .test,::1", resolve });
    expect((await proxy.ask(`http://${host}:${site.port}/`)).text).toBe("hello");
    expect((await proxy.ask("https://any.example/")).text).toContain("loopback");
    expect((await proxy.ask("https://wiki.internal/")).text).toContain("internal name");
    for (const scheme of ["http", "https"]) {
      const answer = await proxy.ask(`${scheme}://named.example/`);
      expect([answer.status, answer.text]).toEqual([502, expect.stringContaining("upstream proxy answered 407")]);
    }
  });
});
