// Each registry answers a path below its URL with a body, or with undefined for 404.
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { cached, debianFiles, run, unpack } from "./fetch.ts";

export type Registry = (path: string, url: string) => string | Buffer | undefined;

/** All that the host's npm resolves for the project. */
export async function npmRegistry(archive: string): Promise<Registry> {
  const folder = await cached(`${basename(archive)}-dependencies`, (draft) => {
    unpack(archive, draft);
    run(draft, "npm", "install", "--ignore-scripts", "--no-audit", "--package-lock", "--cache", join(draft, "cache"));
  });
  const read = (path: string) => JSON.parse(readFileSync(join(folder, path), "utf8"));
  const installed = Object.entries<any>(read("package-lock.json").packages)
    .filter(([path, { integrity }]) => integrity && existsSync(join(folder, path)))
    .map(([path, { integrity }]) => ({ manifest: read(`${path}/package.json`), integrity }));
  return (path, url) => {
    const [, kind, hex] = /^-\/(sha\d+)-([0-9a-f]+)\.tgz$/.exec(path) ?? [];
    if (hex)
      return readFileSync(
        join(folder, "cache/_cacache/content-v2", kind, hex.slice(0, 2), hex.slice(2, 4), hex.slice(4)),
      );
    const versions = installed
      .filter(({ manifest }) => manifest.name === path)
      .map(({ manifest, integrity }) => {
        const [algorithm, base64] = integrity.split("-");
        const tarball = `${url}/-/${algorithm}-${Buffer.from(base64, "base64").toString("hex")}.tgz`;
        return [manifest.version, { ...manifest, dist: { integrity, tarball } }];
      });
    return versions.length > 0
      ? JSON.stringify({ name: path, "dist-tags": {}, versions: Object.fromEntries(versions) })
      : undefined;
  };
}

/** Puts a library that Debian has installed back into a wheel. */
function makeWheel(site: string, info: string, into: string) {
  const from = join(site, info);
  const text = (name: string) => (existsSync(join(from, name)) ? readFileSync(join(from, name), "utf8") : "");
  const metadata = text("METADATA") || text("PKG-INFO");
  const [name, version] = ["Name", "Version"].map((field) => new RegExp(`^${field}: (.+)`, "m").exec(metadata)![1]);
  const stem = `${name.replaceAll("-", "_")}-${version}`;
  const stage = join(into, stem);
  const tops = text("top_level.txt").match(/\S+/g) ?? [name.replaceAll("-", "_")];
  for (const file of tops.flatMap((top) => [top, `${top}.py`])) {
    if (existsSync(join(site, file))) cpSync(join(site, file), join(stage, file), { recursive: true });
  }
  const requires = (text("requires.txt").split("[")[0].match(/.+/g) ?? []).map((line) => `Requires-Dist: ${line}\n`);
  const files = {
    METADATA: metadata.replace("\n", `\n${requires.join("")}`),
    WHEEL: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    RECORD: "",
    "entry_points.txt": text("entry_points.txt"),
  };
  mkdirSync(join(stage, `${stem}.dist-info`), { recursive: true });
  for (const [file, content] of Object.entries(files)) writeFileSync(join(stage, `${stem}.dist-info`, file), content);
  run(stage, "python3", "-m", "zipfile", "--create", join(into, `${stem}-py3-none-any.whl`), ...readdirSync(stage));
}

export async function pypiRegistry(): Promise<Registry> {
  const packages = ["python3-pytest", "python3-setuptools-whl", "python3-wheel-whl"];
  const root = await debianFiles("python-packages", packages, /^python3-/);
  const folder = await cached("wheels", (draft) => {
    const site = join(root, "usr/lib/python3/dist-packages");
    for (const info of readdirSync(site).filter((name) => /\.(egg|dist)-info$/.test(name)))
      makeWheel(site, info, draft);
    cpSync(join(root, "usr/share/python-wheels"), draft, { recursive: true });
  });
  const wheels = readdirSync(folder).filter((name) => name.endsWith(".whl"));
  return (path, url) => {
    if (wheels.includes(path)) return readFileSync(join(folder, path));
    const own = wheels.filter((name) => name.toLowerCase().startsWith(path.replaceAll("-", "_").replace(/\/$/, "-")));
    return own.length > 0
      ? `<!DOCTYPE html>${own.map((name) => `<a href="${url}/${name}">${name}</a>`).join("")}`
      : undefined;
  };
}

/** Debian has one version of each artifact. Whoever asks for another is sent to that one, by Maven's own relocation. */
export async function mavenRegistry(packages: string[]): Promise<Registry> {
  const root = join(await debianFiles("java-packages", packages, /-java$|^junit/), "usr/share/maven-repo");
  const heldOf = (artifact: string) => readdirSync(join(root, artifact)).sort()[0];
  function fileAt(path: string): string | Buffer | undefined {
    if (existsSync(join(root, path))) return readFileSync(join(root, path));
    const [, group, artifact, version] = /^(.+)\/([^/]+)\/([^/]+)\/[^/]+\.pom$/.exec(path) ?? [];
    if (!version || !existsSync(join(root, group, artifact))) return undefined;
    const held = heldOf(join(group, artifact));
    const pom = readFileSync(join(root, group, artifact, held, `${artifact}-${held}.pom`), "utf8");
    // A parent cannot be relocated.
    if (pom.includes("<packaging>pom</packaging>")) return pom.replace(`<version>${held}<`, `<version>${version}<`);
    const own = `<groupId>${group.replaceAll("/", ".")}</groupId><artifactId>${artifact}</artifactId><version>${version}</version>`;
    const relocation = `<distributionManagement><relocation><version>${held}</version></relocation></distributionManagement>`;
    return `<project><modelVersion>4.0.0</modelVersion>${own}${relocation}</project>`;
  }
  return (path) => {
    const file = fileAt(path.replace(/\.sha1$/, ""));
    return file && path.endsWith(".sha1") ? createHash("sha1").update(file).digest("hex") : file;
  };
}
