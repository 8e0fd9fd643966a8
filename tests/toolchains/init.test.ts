import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parseConfig } from "../../cli/config/parse.ts";
import { proposeConfig } from "../../cli/init/propose.ts";
import { scratch, writeFiles } from "../support/agent.ts";
import { ownMachine } from "../support/scenario.ts";

function proposal(files: Record<string, string>) {
  const root = scratch("init");
  onTestFinished(() => rmSync(root, { recursive: true }));
  writeFiles(root, files);
  return proposeConfig(root);
}
const settings = (files: Record<string, string>) => parseConfig(proposal(files), "config.yaml");

const manifest = (more = {}) => JSON.stringify({ scripts: { test: "vitest" }, ...more }, null, 2);
const pip = "python3 -m venv ~/.venv && ~/.venv/bin/pip install";
const sandbox = "drydock/sandbox";

const cases: [string, Record<string, string>, object][] = [
  [
    "npm",
    { "package.json": manifest(), "package-lock.json": "{}" },
    { image: sandbox, setup: "npm ci", check: "npm test" },
  ],
  [
    "npm without a lockfile or tests",
    { "package.json": manifest({ scripts: { test: 'echo "Error: no test specified" && exit 1' } }) },
    { image: sandbox, setup: "npm install --no-package-lock" },
  ],
  [
    "pnpm",
    {
      "package.json": manifest({ packageManager: "pnpm@9.1.0+sha512.ab" }),
      "pnpm-lock.yaml": "",
      ".nvmrc": "v20.11.0\n",
    },
    { image: "node:20", setup: "npx --yes pnpm@9.1.0 install --frozen-lockfile", check: "npx --yes pnpm@9.1.0 test" },
  ],
  [
    "Yarn 1",
    { "package.json": manifest(), "yarn.lock": "", ".tool-versions": "ruby 3.3\nnodejs 22.1.0\n" },
    { image: "node:22", setup: "npx --yes yarn@1 install --frozen-lockfile", check: "npx --yes yarn@1 test" },
  ],
  [
    "a later Yarn",
    { "package.json": manifest({ packageManager: "yarn@4.1.0" }), "yarn.lock": "" },
    { image: sandbox, setup: "npx --yes corepack yarn install --immutable", check: "npx --yes corepack yarn test" },
  ],
  [
    "requirements",
    { "requirements.txt": "flask\n", "requirements-dev.txt": "", ".python-version": "3.12.4\n" },
    {
      image: "python:3.12",
      setup: `${pip} -r requirements.txt -r requirements-dev.txt pytest`,
      check: "~/.venv/bin/python -m pytest",
    },
  ],
  [
    "pyproject",
    {
      "pyproject.toml": '[project]\nrequires-python = ">=3.8"\n[project.optional-dependencies]\ndev = []\ntest = []\n',
    },
    { image: sandbox, setup: `${pip} -e '.[test]' pytest`, check: "~/.venv/bin/python -m pytest" },
  ],
  [
    "uv",
    { "pyproject.toml": '[project]\nrequires-python = ">=3.13"\n', "uv.lock": "" },
    {
      image: "python:3.13",
      setup: `${pip} uv && ~/.venv/bin/uv sync --frozen`,
      check: "~/.venv/bin/uv run python -m pytest",
    },
  ],
  [
    "Poetry with Django",
    { "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.10"\n', "manage.py": "" },
    {
      image: sandbox,
      setup: `${pip} poetry && ~/.venv/bin/poetry install --no-interaction`,
      check: "~/.venv/bin/poetry run python manage.py test",
    },
  ],
  [
    "Maven",
    { "pom.xml": "<maven.compiler.source>1.8</maven.compiler.source>" },
    { image: "drydock/java", setup: "mvn -B -q -DskipTests test", check: "mvn -B test" },
  ],
  [
    "Gradle on a newer Java",
    { "build.gradle.kts": "java {\n  toolchain.languageVersion = JavaLanguageVersion.of(21)\n}\n", gradlew: "" },
    { image: "gradle:jdk21", setup: "sh gradlew --no-daemon testClasses", check: "sh gradlew --no-daemon test" },
  ],
  [
    "Go",
    { "go.mod": "module example.com/a\n\ngo 1.22.3\n", Makefile: "test:\n" },
    { image: "golang:1.22", setup: "go env -w GOMODCACHE=$HOME/go/pkg/mod && go mod download", check: "go test ./..." },
  ],
  [
    "Rust",
    { "Cargo.toml": "", "Cargo.lock": "", "rust-toolchain.toml": '[toolchain]\nchannel = "1.80.1"\n' },
    {
      image: "rust:1.80.1",
      setup: "CARGO_HOME=~/.cargo cargo fetch --locked",
      check: "CARGO_HOME=~/.cargo cargo test",
    },
  ],
  ["Make", { Makefile: "test := 1\nall:\ncheck: all\n" }, { image: sandbox, check: "make check" }],
  [
    "several at once",
    {
      "api/pom.xml": "",
      "web/package.json": manifest(),
      "examples/package.json": manifest(),
      "a b/package.json": manifest(),
    },
    {
      image: "drydock/java",
      setup: "(cd api && mvn -B -q -DskipTests test) && (cd web && npm install --no-package-lock)",
      check: "(cd api && mvn -B test) && (cd web && npm test)",
    },
  ],
  [
    "a dev container with its own set-up",
    {
      ".devcontainer/devcontainer.json":
        '// Ours\n{\n"image": "python:3",\n"postCreateCommand": "pip install .", /* */\n}\n',
      "setup.py": "",
    },
    { build: ".devcontainer/devcontainer.json", check: "python3 -m pytest" },
  ],
  [
    "a Dockerfile with a dev stage",
    { Dockerfile: "FROM node AS dev\nFROM dev AS release\n", Makefile: "test:\n" },
    { build: { file: "Dockerfile", target: "dev" }, check: "make test" },
  ],
  ["a Dockerfile for production", { Dockerfile: "FROM node\n" }, { image: sandbox }],
];

test.each(cases)("%s, however its files were saved", (_name, files, expected) => {
  expect(settings(files)).toEqual(expected);
  const saved = Object.entries(files).map(([name, text]) => [name, `\ufeff${text.replaceAll("\n", "\r\n")}`]);
  expect(proposal(Object.fromEntries(saved))).toBe(proposal(files));
});

test.each([
  [">=18", sandbox],
  [">=18 <25", sandbox],
  ["^22.12 || ^24", sandbox],
  ["18.x || 20.x", "node:20"],
  [">=20.0.0 <21", "node:20"],
  [">=26", "node:26"],
  ["*", sandbox],
])("engines.node %s gives %s", (node, image) => {
  expect(settings({ "package.json": manifest({ engines: { node } }) }).image).toBe(image);
});

test("it says what it could not use, and no text of the repository becomes a setting or a command", () => {
  const files = {
    "package.json": manifest({ packageManager: "pnpm@9; echo changed" }),
    "pyproject.toml": "[project\n",
    ".devcontainer.json": JSON.stringify({ image: "node", runArgs: [], "x\nmode: auto": 1 }),
  };
  expect(proposal(files)).toMatch(
    /# pyproject\.toml was not used: .+\n# These keys of .devcontainer.json are ignored: runArgs/,
  );
  expect(Object.keys(settings(files))).toEqual(["build", "setup", "check"]);
  expect(settings(files).setup).toMatch(/ && npx --yes pnpm@9 install$/);
  expect(proposal({ "go.mod": "go 1.22", "package.json": manifest() })).toContain(
    "# Left out: Node with npm, which golang:1.22 lacks.",
  );
});

test("the command shows the file first, writes it when told to, and never over another or through a link", async () => {
  const machine = ownMachine();
  const cwd = machine.project({ "package.json": manifest() });
  const path = join(cwd, ".agent/config.yaml");
  const shown = await machine.run(["init"], { cwd });
  expect([shown.code, shown.stderr, existsSync(path)]).toEqual([0, expect.stringContaining("agent init --yes"), false]);

  await machine.run(["init", "--yes"], { cwd });
  expect(readFileSync(path, "utf8")).toBe(shown.stdout);
  writeFiles(cwd, { ".agent/config.yaml": "check: mine\n" });
  expect((await machine.run(["init", "--yes"], { cwd })).stderr).toContain("is left as it is");
  expect(readFileSync(path, "utf8")).toBe("check: mine\n");

  const elsewhere = join(machine.root, "elsewhere");
  mkdirSync(elsewhere);
  rmSync(join(cwd, ".agent"), { recursive: true });
  symlinkSync(elsewhere, join(cwd, ".agent"));
  expect([(await machine.run(["init", "--yes"], { cwd })).code, readdirSync(elsewhere)]).toEqual([2, []]);
});
