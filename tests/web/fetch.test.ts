import { brotliCompressSync, gzipSync } from "node:zlib";
import { expect, it, onTestFinished } from "vitest";
import { fetchPage } from "../../runner/tools/web/fetch.ts";
import { webLimits } from "../../runner/tools/web/limits.ts";
import { toMarkdown } from "../../runner/tools/web/reader/markdown.ts";
import { proxied, site } from "./site.ts";

const get = (url: string, context: any, offset = 0) => fetchPage({ url, offset, whole: false }, context);
const allowing = (port: number, host = "127.0.0.1") => ({ allow: [{ host, ports: [port] }] });

async function serving(serve: Parameters<typeof site>[0]) {
  const { url, port } = await site(serve);
  const context = await proxied(allowing(port));
  return { url, context, fetch: (offset = 0) => get(url, context, offset) };
}
const fetched = async (body: string | Buffer, headers: Record<string, string>) =>
  (await (await serving((_, response) => response.writeHead(200, headers).end(body))).fetch()).output.split("\n\n")[1];

function limit(name: keyof typeof webLimits, value: number) {
  const usual = webLimits[name];
  webLimits[name] = value;
  onTestFinished(() => void Object.assign(webLimits, { [name]: usual }));
}

const prose = "<p>Call read_file once, and keep what it gives you, since it is slow to call again.</p>".repeat(8);
const article = `<!doctype html><html><head><title>Reading files</title><script>track()</script></head><body>
<nav><a href="/pricing">Pricing</a></nav><article><h2>Use</h2>${prose}<p>See <a href="../api">the API</a> or
<a href="javascript:go()">this</a>.</p><pre class="language-js"><span>if (a &lt; b)</span>\n  run();</pre>
<table><thead><tr><th>Key</th><th>Meaning</th></tr></thead><tbody><tr><td>a|b</td><td>either</td></tr></tbody></table>
<img alt="A chart" src="data:image/png;base64,AAAA"></article><footer>Cookies</footer></body></html>`;

it("keeps a page's main text, links, code and tables", () => {
  const text = toMarkdown(article, "https://docs.test/guide/files/", false);
  expect(text).toMatch(/^# Reading files\n\n## Use\n\nCall read_file once/);
  expect(text).toContain("See [the API](https://docs.test/guide/api) or this.");
  expect(text).toContain("```js\nif (a < b)\n  run();\n```");
  expect(text).toContain("| Key | Meaning |\n| --- | --- |\n| a\\|b | either |");
  expect(text).not.toMatch(/Pricing|Cookies|track|AAAA/);
  expect(toMarkdown(article, "https://docs.test/", true)).toContain("[Pricing](https://docs.test/pricing)");
});

it.each([
  ["", ""],
  ["Just words", "Just words"],
  ["<pre><code>a</code><code>b</code><button>Copy</button></pre>", "```\na\nb\n```"],
  ["<!DOCTYPE html><title>T</title><p>One<p>Two", "# T\n\nOne\n\nTwo"],
  ["<html><head><title>T</title></head><p>No body</p></html>", "# T\n\nNo body"],
])("reads the loose page %j", (html, text) => {
  expect(toMarkdown(html, "https://docs.test/", false)).toBe(text);
});

it("judges and logs each redirect, over TLS, with no query in the log", async () => {
  const asked: string[] = [];
  const { url, port } = await site((request, response) => {
    asked.push(request.url!);
    const location = { "/old?token=1": "/docs/new", "/away": "/admin", "/loop": "/loop" }[request.url!];
    response.writeHead(location ? 302 : 200, location ? { location } : { "content-type": "text/html" }).end(article);
  }, "docs.test");
  const context = await proxied({ ...allowing(port, "docs.test"), deny: [{ host: "docs.test", paths: ["/admin"] }] });
  expect((await get(`${url}/old?token=1#top`, context)).output).toContain(`${url}/docs/new\n\n# Reading files`);
  await expect(get(`${url}/away`, context)).rejects.toThrow(`${url}/admin: The network policy refused it.`);
  expect(context.egress.takeRefusals()).toEqual([expect.stringContaining("denied by the deny rule")]);
  expect(asked).toEqual(["/old?token=1", "/docs/new", "/away"]);
  await expect(get(`${url}/loop`, context)).rejects.toThrow(/more than 10 times/);
  expect(
    context.events
      .filter(({ path }) => path !== "/loop")
      .map(({ path, allowed }) => `${path} ${allowed}`)
      .sort(),
  ).toEqual(["/admin false", "/away true", "/docs/new true", "/old true"]);
});

it("asks about an unlisted host, however long the answer takes", async () => {
  limit("requestMs", 750);
  const { url } = await site((_, response) => response.end(), "unlisted.test");
  const questions: any[] = [];
  const context = await proxied({}, (subject: any) => {
    questions.push(subject);
    return new Promise((resolve) => setTimeout(resolve, 2 * webLimits.requestMs, "deny"));
  });
  await expect(get(url, context)).rejects.toThrow(/policy refused/);
  expect(questions).toMatchObject([{ kind: "host", host: "unlisted.test" }]);
});

it("takes only http URLs with no login", async () => {
  const context = await proxied({});
  for (const url of ["ftp://docs.test/", "docs.test"]) await expect(get(url, context)).rejects.toThrow(/not a whole/);
  await expect(get("https://me:pw@docs.test/", context)).rejects.toThrow(/holds a login/);
});

it.each([
  ["text/plain; charset=ISO-8859-1", Buffer.from([0x93, 0xe9, 0x94]), "“é”"],
  [
    "text/html",
    Buffer.concat([Buffer.from('<meta charset="shift_jis">'), Buffer.from([0x93, 0xfa, 0x96, 0x7b])]),
    "日本",
  ],
  ["text/plain; charset=windows-1251", Buffer.from("\ufeffé", "utf16le"), "é"],
  ["application/json", Buffer.from('"é"'), '"é"'],
])("decodes %s", async (type, body, text) => {
  expect(await fetched(brotliCompressSync(body), { "content-type": type, "content-encoding": "br" })).toBe(text);
});

it("refuses what is too large, as sent or decompressed, and what is not text", async () => {
  const large = Buffer.alloc(webLimits.bodyBytes + 1, "a");
  await expect(fetched(large, { "transfer-encoding": "chunked" })).rejects.toThrow(/over 5 MiB/);
  await expect(fetched(gzipSync(large), { "content-encoding": "gzip" })).rejects.toThrow(/over 5 MiB/);
  await expect(fetched("%PDF", { "content-type": "application/pdf" })).rejects.toThrow(/application\/pdf, not text/);
});

it("gives up on a server that stalls or breaks off, and on a page that is slow to parse", async () => {
  const cut = await serving((_, response) => response.write("start", () => response.destroy()));
  await expect(cut.fetch()).rejects.toThrow(/Cannot fetch.*(aborted|hang up|could not complete)/);
  limit("readMs", 300);
  const deep = "<div><b>x".repeat(200_000);
  await expect(fetched(deep, { "content-type": "text/html" })).rejects.toThrow(/could not be read/);
  limit("requestMs", 100);
  await expect((await serving((_, response) => response.write("start"))).fetch()).rejects.toThrow(/took over/);
});

it("pages a long text from one download, losing nothing", async () => {
  const text = `${"a line\n".repeat(2500)}x${"😀".repeat(15_000)}`;
  let downloads = 0;
  const { fetch } = await serving((_, response) => response.writeHead(200, { "x-count": ++downloads }).end(text));
  const parts = [];
  for (let offset: number | undefined = 0; offset !== undefined; ) {
    const [, part, next] = /^\S+\n\n(.*?)(?:\n\[Characters.* offset (\d+)\.\])?$/s.exec((await fetch(offset)).output)!;
    parts.push(part);
    offset = next ? Number(next) : undefined;
  }
  expect([parts.length, downloads, parts.every((part) => part.isWellFormed())]).toEqual([3, 1, true]);
  expect(parts.join("")).toBe(text);
});
