import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import type { RequestListener } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { available } from "../support/programs.ts";
import { type TestSandbox, testSandbox } from "../support/sandbox.ts";
import { origin, startProxy } from "./harness.ts";

const KEY = "canary-7c1d9e4b2a6f";
const COLD_IMAGE_MS = 300_000;

/** One server under two names. Only the first has a rule, and its TLS is opened, so clients must trust our CA. */
async function setUp(handler?: RequestListener, image?: string) {
  const { port, seen } = await origin(handler, ["allowed.test", "refused.test"]);
  const plain = await origin(handler);
  const rule = { host: "allowed.test", ports: [port, plain.port], methods: ["GET", "HEAD", "POST"] };
  const proxy = await startProxy(
    { presets: [], allow: [rule], credentials: [{ host: rule.host, ports: [port], secret: "KEY" }] },
    { secrets: { KEY } },
  );
  const { env, files, accept } = proxy.egress;
  const sandbox = await testSandbox({ image, env, files, onProxyConnection: accept });
  onTestFinished(sandbox.close);

  /** Gives the command's output for the allowed name, having seen it fail for the other. */
  async function fetchWith(command: (url: string) => string) {
    await expect(sandbox.sh(command(`https://refused.test:${port}`))).rejects.toThrow();
    expect(proxy.egress.takeRefusals()).toEqual([
      expect.stringContaining(`refused refused.test:${port}: no allow rule`),
    ]);
    expect([seen, proxy.lookups]).toEqual([[], []]);
    const output = await sandbox.sh(command(`https://allowed.test:${port}`));
    expect(proxy.egress.takeRefusals()).toEqual([]);
    return output;
  }
  return {
    ...sandbox,
    proxy,
    seen,
    fetchWith,
    url: `https://allowed.test:${port}`,
    plainUrl: `http://allowed.test:${plain.port}`,
  };
}

const serving =
  (files: Record<string, string | Buffer>, type = "text/html"): RequestListener =>
  (request, response) => {
    const content = files[request.url!];
    response.writeHead(content ? 200 : 404, { "content-type": type }).end(content);
  };

/** Has the sandbox make a file, for the server to offer. */
const madeBy = async ({ sh }: TestSandbox, command: string, path: string) =>
  Buffer.from(await sh(`(${command}) >/dev/null 2>&1 && base64 ${path}`), "base64");

beforeAll(async () => (await testSandbox()).close(), COLD_IMAGE_MS);

test("curl, over HTTP, TLS and SOCKS5, uses a secret that it never sees", async () => {
  const { sh, fetchWith, seen, url, plainUrl } = await setUp(({ headers }, response) =>
    response.end(`got ${headers["x-key"]}`),
  );
  const output = await fetchWith((url) => `curl -fsS -H "x-key: $KEY" ${url} | tee saved; test -s saved`);
  expect([output.trim(), seen[0]!.headers["x-key"]]).toEqual([`got ${"*".repeat(KEY.length)}`, KEY]);
  expect(await sh(`curl -fsS -H "x-key: plain" ${plainUrl}`)).toContain("got plain");
  expect(await sh(`curl -fsS -H "x-key: socks" -x socks5h://127.0.0.1:3128 ${url}`)).toContain("got socks");
  expect(await sh("env; cat saved /tmp/.drydock-egress/*.pem | grep -c canary; true")).not.toContain("canary-");
});

test("git clones, with the secret as its password", async () => {
  const folder = mkdtempSync(join(tmpdir(), "drydock-egress-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const git = (args: string, input?: Buffer) => execFileSync("git", args.split(" "), { cwd: folder, input });
  writeFileSync(join(folder, "file.txt"), "from the repository");
  for (const args of ["init -q", "add .", "-c user.name=Test -c user.email=test@example.com commit -qm First"])
    git(args);
  const { fetchWith } = await setUp(async (request, response) => {
    if (request.headers.authorization !== `Basic ${btoa(`git:${KEY}`)}`) {
      response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
    } else if (request.method === "GET") {
      response.setHeader("content-type", "application/x-git-upload-pack-advertisement");
      response.write("001e# service=git-upload-pack\n0000");
      response.end(git("upload-pack --stateless-rpc --advertise-refs ."));
    } else {
      response.setHeader("content-type", "application/x-git-upload-pack-result");
      response.end(git("upload-pack --stateless-rpc .", await buffer(request)));
    }
  });
  const clone = (url: string) => `git clone -q ${url.replace("//", "//git:$KEY@")}/repo.git && cat repo/file.txt`;
  expect(await fetchWith(clone)).toContain("from the repository");
});

test("npm installs a scoped package", async () => {
  const files: Record<string, string | Buffer> = {};
  const sandbox = await setUp(serving(files, "application/json"));
  const manifest = { name: "@demo/greet", version: "1.0.0" };
  const pack = `mkdir package && echo '${JSON.stringify(manifest)}' >package/package.json && echo 'console.log("from npm")' >package/index.js && tar czf greet.tgz package`;
  const tarball = await madeBy(sandbox, pack, "greet.tgz");
  const dist = {
    tarball: `${sandbox.url}/greet.tgz`,
    integrity: `sha512-${createHash("sha512").update(tarball).digest("base64")}`,
  };
  files["/greet.tgz"] = tarball;
  files["/@demo%2fgreet"] = JSON.stringify({
    name: manifest.name,
    "dist-tags": { latest: "1.0.0" },
    versions: { "1.0.0": { ...manifest, dist } },
  });
  const install = (url: string) =>
    `npm install --no-update-notifier --registry ${url} @demo/greet && node -e 'require("@demo/greet")'`;
  expect(await sandbox.fetchWith(install)).toContain("from npm");
});

test("pip installs a wheel", async () => {
  const wheel = "greet-1.0-py3-none-any.whl";
  const files: Record<string, string | Buffer> = {
    "/simple/greet/": `<!DOCTYPE html><a href="/${wheel}">${wheel}</a>`,
  };
  const sandbox = await setUp(serving(files));
  const build = `mkdir -p source/greet-1.0.dist-info && cd source && echo 'print("from pip")' >greet.py
    printf 'Metadata-Version: 2.1\\nName: greet\\nVersion: 1.0\\n' >greet-1.0.dist-info/METADATA
    printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' >greet-1.0.dist-info/WHEEL
    touch greet-1.0.dist-info/RECORD && python3 -m zipfile -c ../built.zip *`;
  files[`/${wheel}`] = await madeBy(sandbox, build, "built.zip");
  const install = (url: string) =>
    `pip install -q --retries 0 --target lib --index-url ${url}/simple greet && python3 lib/greet.py`;
  expect(await sandbox.fetchWith(install)).toContain("from pip");
});

test("Node's fetch uses the proxy, except for the sandbox's own loopback", async () => {
  const { sh, fetchWith, plainUrl, proxy } = await setUp();
  const print = "then((response) => response.text()).then(console.log)";
  const nodeFetch = (url: string) => `node -e 'fetch("${url}").${print}'`;
  expect(await fetchWith(nodeFetch)).toContain("hello");
  expect(await sh(nodeFetch(plainUrl))).toContain("hello");
  const local = `const server = http.createServer((_, response) => response.end("local")).listen(8123, "127.0.0.1", () =>
    fetch("http://127.0.0.1:8123").${print}.then(() =>
      child_process.exec("curl -fsS localhost:8123", (_, output) => process.exit(output === "local" ? 0 : 1))))`;
  expect(await sh(`node -e '${local}'`)).toContain("local");
  await proxy.egress.close();
  expect(new Set(proxy.events.map(({ host }) => host))).toEqual(new Set(["allowed.test", "refused.test"]));
});

test.skipIf(!available("mmdebstrap"))("Maven resolves an imported POM", { timeout: COLD_IMAGE_MS }, async () => {
  const files: Record<string, string | Buffer> = {};
  const sandbox = await setUp(serving(files, "text/xml"), "drydock/java");
  const path = "/org/apache/apache/debian/apache-debian.pom";
  const pom = await madeBy(sandbox, "true", `/usr/share/maven-repo${path}`);
  Object.assign(files, { [path]: pom, [`${path}.sha1`]: createHash("sha1").update(pom).digest("hex") });
  const project = (
    url: string,
  ) => `<project><modelVersion>4.0.0</modelVersion><artifactId>demo</artifactId><packaging>pom</packaging>
    <groupId>demo</groupId><version>1</version>
    <dependencyManagement><dependencies><dependency>
      <groupId>org.apache</groupId><artifactId>apache</artifactId><version>debian</version><type>pom</type><scope>import</scope>
    </dependency></dependencies></dependencyManagement>
    <repositories><repository><id>central</id><url>${url}</url></repository></repositories></project>`;
  const validate = (url: string) => `echo '${project(url)}' >pom.xml && mvn -B -U --strict-checksums validate`;
  expect(await sandbox.fetchWith(validate)).toContain("BUILD SUCCESS");
  expect(await madeBy(sandbox, "true", `~/.m2/repository${path}`)).toEqual(pom);
});
