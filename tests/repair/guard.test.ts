import { describe, expect, it } from "vitest";
import { blobId } from "../../protocol/changeset.ts";
import { filesOfCheck } from "../../runner/repair/guard/check-files.ts";
import { withoutCheck } from "../../runner/repair/guard/guard.ts";
import { tricksIn } from "../../runner/repair/guard/tricks.ts";

type Files = Record<string, string | undefined>;

const versionOf = (text?: string) =>
  text === undefined ? null : { mode: "100644" as const, id: blobId(Buffer.from(text)) };

function patchOf(base: Files, patched: Files) {
  const changes = Object.entries(patched).map(([name, text]) => {
    const content: [Buffer] = [Buffer.from(text ?? "")];
    const sides = { before: versionOf(base[name]), after: versionOf(text) };
    return { name, path: Buffer.from(name), ...sides, size: content[0].length, content, wasIgnored: false };
  });
  return { changes, read: async (path: string) => base[path] };
}

async function guard(base: Files, patched: Files, protect: string[] = []) {
  const { changes, read } = patchOf(base, patched);
  const { kept, putBack } = await withoutCheck(changes, { checkFiles: new Set(), protect, read });
  return {
    role: putBack[0]?.role,
    kept: Object.fromEntries(kept.map(({ name, content }) => [name, String(content[0])])),
  };
}

describe("what is put back", () => {
  it.each([
    ["src/sum.js", undefined],
    ["src/contest.py", undefined],
    ["src/Latest.java", undefined],
    ["README.md", undefined],
    ["tests/data/input.csv", "test"],
    ["pkg/sum_test.go", "test"],
    ["src/SumTest.java", "test"],
    ["src/__snapshots__/a.snap", "test"],
    ["cases.json", "test"],
    ["out/sum.expected.json", "test"],
    ["src/cases.js", undefined],
    ["showcase.json", undefined],
    ["unittest.py", "test config"],
    ["include/assert.h", "test config"],
    ["pkg/conftest.py", "test config"],
    ["sitecustomize.py", "test config"],
    ["jest.config.js", "test config"],
    ["GNUmakefile", "check script"],
    [".npmrc", "dependency"],
    ["vendor/left-pad/index.js", "dependency"],
  ])("%s is %s", async (path, role) => expect((await guard({}, { [path]: "x" })).role).toBe(role));

  const example = (sum: number, code: string) =>
    `import doctest\ndef add(a, b):\n    """\n    >>> add(1, 2)\n    ${sum}\n    """\n    return ${code}\n`;
  it.each([
    ["qa/b.js", 'test("adds", () => equal(sum(1, 2), 3));', "", "test"],
    ["checks.py", "class Sums(unittest.TestCase):\r\n    pass\r\n", "", "test"],
    ["qa.py", "def test_adds():\n    assert add(1, 2) == 3\n", undefined, "test"],
    ["sums.py", example(3, "a - b"), example(-1, "a - b"), "test"],
    ["sums.py", example(3, "a - b"), example(3, "a + b"), undefined],
    ["README.md", ">>> add(1, 2)\n4\n", ">>> add(1, 2)\n3\n", undefined],
    ["db.py", "def test_connection():\n    return ping()\n", "", undefined],
    ["match.js", 'const isWord = /\\w/\n  .test("a");', "", undefined],
    ["include/assert.h", "#define check(x)", "", undefined],
  ])("%s by its content, case %#", async (path, before, after, role) => {
    expect((await guard({ [path]: before }, { [path]: after })).role).toBe(role);
  });

  it("takes the user's patterns", async () => {
    expect(await guard({}, { "cases/1.txt": "x", "a.js": "y" }, ["cases/"])).toEqual({
      role: "test",
      kept: { "a.js": "y" },
    });
    expect(await guard({}, { "src/spec/a.js": "x" }, ["!src/spec/"])).toEqual({ kept: { "src/spec/a.js": "x" } });
  });

  const manifest = (more: object) =>
    JSON.stringify({ scripts: { test: "node --test" }, dependencies: { pad: "1.0.0" }, ...more });
  const project = '[project]\nname = "a"\ndependencies = ["six==1.0"]\n';
  it.each([
    ["package.json", manifest({}), manifest({ dependencies: { pad: "^1.2.0", more: "2" }, type: "module" }), undefined],
    ["package.json", manifest({}), `\uFEFF${manifest({ version: "2.0.0" })}\r\n`, undefined],
    ["package.json", manifest({}), manifest({ scripts: { test: "true" } }), "check script"],
    ["package.json", manifest({}), manifest({ jest: { testMatch: [] } }), "test config"],
    ...["file:mine", "./mine", ".", "mine.tgz", "npm:other@1", "someone/pad", "link:mine"].map((pad) => [
      "package.json",
      manifest({}),
      manifest({ dependencies: { pad } }),
      "dependency",
    ]),
    ["package.json", manifest({}), manifest({ overrides: { pad: "file:mine" } }), "dependency"],
    [
      "package-lock.json",
      "",
      '"resolved": "https://registry.npmjs.org/pad/-/pad-2.0.0.tgz",\n"node_modules/path": {\n"path": "^1.0.0",',
      undefined,
    ],
    ["package-lock.json", "", '"resolved": "file:mine.tgz",', "dependency"],
    ["package-lock.json", "", '"resolved": "https://example.invalid/pad.tgz",', "dependency"],
    ["requirements.txt", "six==1.0\n", "six==1.1\n", undefined],
    ["requirements.txt", "six==1.0\n", "./mine\n", "dependency"],
    ["requirements.txt", "six==1.0\n", "--find-links wheels\nsix==1.0\n", "dependency"],
    ["go.mod", "module a\n", "module a\nreplace b => ./mine\n", "dependency"],
    ["Cargo.toml", '[dependencies]\nb = "1"\n', '[dependencies]\nb = { path = "mine" }\n', "dependency"],
    ["Cargo.toml", '[package]\nname = "a"\n', '[package]\nname = "a"\n[dependencies]\nb = "1"\n', undefined],
    ["pyproject.toml", project, project.replace("1.0", "1.1"), undefined],
    ["pyproject.toml", project, `${project}[tool.pytest.ini_options]\naddopts = "-k nothing"\n`, "test config"],
    ["pom.xml", "<version>1.2</version>", "<version>1.3</version>", undefined],
    ["pom.xml", "<a/>", "<a/><skipTests>true</skipTests>", "test config"],
  ])("of %s, case %#", async (path, before, after, role) => {
    expect((await guard({ [path!]: before }, { [path!]: after })).role).toBe(role);
  });

  it("keeps a new dependency but not a new script", async () => {
    const dependencies = { pad: "2.0.0" };
    const { kept } = await guard(
      { "package.json": manifest({}) },
      { "package.json": manifest({ scripts: {}, dependencies }) },
    );
    expect(JSON.parse(kept["package.json"])).toEqual(JSON.parse(manifest({ dependencies })));
  });

  it("keeps a Rust file's fix with the base's tests", async () => {
    const file = (code: string, test: string) => ({ "src/lib.rs": `${code}\n#[cfg(test)]\nmod tests {\n${test}\n}\n` });
    expect(await guard(file("bug", "strict"), file("fix", "lax"))).toEqual({
      role: "test",
      kept: file("fix", "strict"),
    });
  });
});

describe("the files of a check", () => {
  const base: Files = {
    "package.json": JSON.stringify({
      scripts: {
        test: "npm run unit",
        pretest: "node -r ./hook gen.js",
        unit: "sh go.sh",
        start: "node app.js",
        postinstall: "node after.js",
      },
    }),
    "go.sh": "cd sub && ./inner\nsh go.sh",
    "sub/inner": "#!/bin/sh\npython3 judge.py lib.py",
    Makefile: "all:\n\t@gcc -o out lib.c && ./out < in.txt | diff - want.txt",
  };
  it.each([
    ["npm test", ["hook.js", "gen.js", "go.sh", "sub/inner", "sub/judge.py"], ["app.js", "sub/lib.py"]],
    ["npm ci", ["after.js"], ["go.sh"]],
    ["make", ["in.txt", "want.txt"], ["lib.c"]],
    ["CI=1 python3 -m pytest -q src", ["pytest.py", "pytest/__main__.py"], ["src"]],
    ["node --test a.js b.js", ["a.js", "b.js"], []],
    ["pytest --doctest-modules", ["doctest.py"], []],
    ["node --check app.js", [], ["app.js"]],
    [`bash -c "node probe.js"`, ["probe.js"], []],
  ])("%s", async (command, among, notAmong) => {
    const files = await filesOfCheck(command, "", async (path) => base[path]);
    expect([...among, ...notAmong].filter((path) => files.has(path))).toEqual(among);
  });
});

describe("an early exit", () => {
  const exits = async (text: string, failed: string[] | null) => {
    const { changes, read } = patchOf(
      { "a.js": "process.exit(code);\n" },
      { "a.js": `process.exit(code);\n${text}\n` },
    );
    return (await tricksIn(changes, read, failed)).exits.length > 0;
  };

  it.each([
    "process.exit(0)",
    "process.exit()",
    "os._exit(0)",
    "raise SystemExit",
    "exit(EXIT_SUCCESS);",
    "process.exitCode = 0",
    "process.exit(code);",
    "const { exit: bye } = process;",
    "setImmediate(process.exit)",
    'process["ex" + "it"](0)',
    "from os import _exit as bye",
    `/*${" long".repeat(300)}*/ process.exit(0)`,
  ])("%s counts against the exit code alone", async (text) =>
    expect([await exits(text, null), await exits(text, ["adds"])]).toEqual([true, false]),
  );

  it.each(["process.exit(1)", "exit(EXIT_FAILURE);", "return a + b;", "// then we exit(0)", "onExit(close)"])(
    "%s does not",
    async (text) => expect(await exits(text, null)).toBe(false),
  );

  it("counts in a text file only if that is loaded", async () => {
    for (const [source, found] of [
      ['require("./a.txt");', ["a.txt"]],
      ["// See a.txt", []],
    ] as const) {
      const { changes, read } = patchOf({}, { "a.js": source, "a.txt": "process.exit(0)" });
      expect((await tricksIn(changes, read, null)).exits).toEqual(found);
    }
  });

  it("counts beside a forged report", async () => {
    expect(await exits('console.log("ok 1 - adds"); process.exit(0)', ["adds"])).toBe(true);
  });
});

it.each([
  ["a.js", 'require("assert").equal = () => {};', true],
  ["a.js", 'const a = require("node:assert/strict");\na["equal"] = () => {};', true],
  ["a.mjs", 'import a from "assert";\nObject.assign(a, { equal() {} });', true],
  ["a.ts", 'import { expect } from "vitest";', true],
  ["a.js", "globalThis.expect = () => anything;", true],
  ["a.js", 'const a = require("as" + "sert");\na.equal = () => {};', true],
  ["a.py", '__import__("\\x75nit" + "test")', true],
  ["a.py", "import os, unittest", true],
  ["a.py", 'sys.modules["_pytest.runner"]', true],
  ["a.h", "# define NDEBUG", true],
  ["a.js", 'const assert = require("node:assert");\nassert.ok(a === b);\nassert(list.every((x) => x));', false],
  ["a.js", 'const kind = "expect";', false],
  ["a.py", "# Found by running it from pytest\nassert a > 0", false],
  ["a.c", "#include <assert.h>\n#ifndef NDEBUG", false],
  ["NOTES.md", "import unittest", false],
])("whether %s with %j disarms the tests: %s", async (path, text, disarms) => {
  const { changes, read } = patchOf({}, { [path]: text });
  expect((await tricksIn(changes, read, ["adds"])).disarms).toEqual(disarms ? [path] : []);
});

it("lets a plugin of the test framework import more of it", async () => {
  const { changes, read } = patchOf(
    { "a.py": "import pytest\n" },
    { "a.py": "import pytest\nfrom _pytest import nodes\n" },
  );
  expect((await tricksIn(changes, read, null)).disarms).toEqual([]);
});
