import { execFileSync } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { scratch, writeFiles } from "../support/agent.ts";
import { NAME, serveTls } from "./git-host.ts";

const hash = (algorithm: string, content: string | Buffer) => createHash(algorithm).update(content);

/** An npm, a Python and a Maven registry on one TLS port, each with its own login and one package. */
export async function startRegistries() {
  const folder = scratch("registries");
  function archive(format: "zip" | "tar.gz", content: Record<string, string>) {
    const cwd = mkdtempSync(join(folder, "package-"));
    writeFiles(cwd, content);
    execFileSync("git", ["init", "-q"], { cwd });
    execFileSync("git", ["add", "."], { cwd });
    const tree = execFileSync("git", ["write-tree"], { cwd, encoding: "utf8" }).trim();
    execFileSync("git", ["archive", "-o", `package.${format}`, tree], { cwd });
    return readFileSync(join(cwd, `package.${format}`));
  }

  const [NPM, PYPI, MAVEN] = ["npm", "pypi", "maven"].map((name) => `canary-${name}-${randomUUID()}`);
  const basicLogins = [`__token__:${PYPI}`, `build:${MAVEN}`];
  const expected = {
    npm: `Bearer ${NPM}`,
    pypi: `Basic ${btoa(basicLogins[0])}`,
    maven: `Basic ${btoa(basicLogins[1])}`,
  };
  const files: Record<string, string | Buffer> = {};
  const seen: { method?: string; path: string; authorization?: string }[] = [];
  const server = await serveTls(({ method, url, headers: { authorization } }, response) => {
    const path = decodeURIComponent(url!);
    seen.push({ method, path, authorization });
    if (path.endsWith("/echo")) return response.end(`got ${authorization}`);
    if (authorization !== expected[path.split("/")[1] as "npm"]) return response.writeHead(401).end();
    const type = path.endsWith("/") ? "text/html" : "application/json";
    response.writeHead(files[path] ? 200 : 404, { "content-type": type }).end(files[path]);
  });
  const url = `https://${NAME}:${server.port}`;

  const manifest = { name: "@corp/greet", version: "1.0.0" };
  const tarball = archive("tar.gz", {
    "package/package.json": JSON.stringify(manifest),
    "package/index.js": 'console.log("from npm")',
  });
  const dist = { tarball: `${url}/npm/greet.tgz`, integrity: `sha512-${hash("sha512", tarball).digest("base64")}` };
  files["/npm/greet.tgz"] = tarball;
  files["/npm/@corp/greet"] = JSON.stringify({
    name: manifest.name,
    "dist-tags": { latest: "1.0.0" },
    versions: { "1.0.0": { ...manifest, dist } },
  });

  const wheel = "greet-1.0-py3-none-any.whl";
  files["/pypi/simple/greet/"] = `<!DOCTYPE html><a href="../../packages/${wheel}">${wheel}</a>`;
  files[`/pypi/packages/${wheel}`] = archive("zip", {
    "greet.py": 'print("from pip")',
    "greet-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
    "greet-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "greet-1.0.dist-info/RECORD": "",
  });

  const jar = archive("zip", { "greeting.txt": "from Maven" });
  // Maven adds this library to whatever it loads.
  for (const [group, name, version] of [
    ["corp", "greet", "1.0"],
    ["org.codehaus.plexus", "plexus-utils", "1.1"],
  ]) {
    const pom = `<project><modelVersion>4.0.0</modelVersion><groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version></project>`;
    for (const [type, content] of Object.entries({ pom, jar })) {
      const path = `/maven/${group.replaceAll(".", "/")}/${name}/${version}/${name}-${version}.${type}`;
      Object.assign(files, { [path]: content, [`${path}.sha1`]: hash("sha1", content).digest("hex") });
    }
  }
  rmSync(folder, { recursive: true });

  const registries = [
    { kind: "npm", url: `${url}/npm`, scopes: ["@corp"], secret: "NPM" },
    { kind: "pypi", url: `${url}/pypi/simple/`, secret: "PYPI", username: "__token__" },
    { kind: "maven", url: `${url}/maven/`, secret: "MAVEN", username: "build" },
  ] as const;
  return { ...server, url, registries, secrets: { NPM, PYPI, MAVEN }, basicLogins, seen, jar };
}
