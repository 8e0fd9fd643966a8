import { createHash } from "node:crypto";
import ignore from "ignore";
import { toTreePath } from "../../../protocol/tree-paths.ts";
import type { Ledger } from "./ledger.ts";

/** By ecosystem, as names at any depth. A `*` stands for anything but a slash. */
const MANIFESTS = [
  "package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml pnpm-workspace.yaml bun.lock bun.lockb",
  "bunfig.toml deno.json deno.jsonc deno.lock .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs patches/*.patch .nvmrc .node-version",
  "pyproject.toml setup.py setup.cfg *requirements*.txt *requirements*.in requirements/*.txt requirements/*.in",
  "constraints*.txt Pipfile pylock*.toml uv.toml pip.conf tox.ini environment.yml environment.yaml pixi.toml .python-version",
  "pom.xml .mvn/* maven-wrapper.properties *.gradle *.gradle.kts gradle.properties gradle-wrapper.properties",
  "*.versions.toml *.lockfile *.sbt project/build.properties ivy.xml deps.edn project.clj",
  "go.mod go.sum go.work go.work.sum Cargo.toml .cargo/config.toml rust-toolchain rust-toolchain.toml",
  "Gemfile *.gemspec .ruby-version composer.json mix.exs rebar.config gleam.toml pubspec.yaml cpanfile DESCRIPTION",
  "*.csproj *.fsproj *.vbproj *.sln *.slnx Directory.*.props packages.config packages.lock.json nuget.config global.json",
  "Package.swift Package.resolved Podfile *.cabal cabal.project cabal.project.freeze stack.yaml package.yaml *.opam",
  "Project.toml Manifest.toml build.zig.zon conanfile.txt conanfile.py vcpkg.json MODULE.bazel flake.nix elm.json",
  ".terraform.lock.hcl .tool-versions mise.toml .mise.toml .gitmodules *.lock",
  // It decides which of set-up's files a restore leaves alone.
  ".gitignore",
].flatMap((line) => line.split(" "));

const isManifest = new RegExp(
  `(?:^|/)(?:${MANIFESTS.map((name) => name.replaceAll(".", "\\.").replaceAll("*", "[^/]*")).join("|")})$`,
  "i",
);

export interface SetupInputs {
  command: string;
  /** In gitignore syntax. */
  patterns: string[];
}

/** A hash of the manifests and lockfiles, the files that the command names, and those that the patterns match. */
export function hashInputs(ledger: Pick<Ledger, "files">, { command, patterns }: SetupInputs): string {
  const words = toTreePath(command).split(/[\s;&|<>()"'`=]+/);
  const named = new Set(words.map((word) => word.replace(/^\.\//, "")));
  const listed = ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns.map(toTreePath));
  const inputs = [];
  for (const [path, { mode, id }] of ledger.files()) {
    const counts = isManifest.test(path) || named.has(path) || (patterns.length > 0 && listed.ignores(path));
    if (counts) inputs.push(`${path}\0${mode} ${id}\0`);
  }
  return createHash("sha256").update(inputs.sort().join(""), "latin1").digest("hex");
}
