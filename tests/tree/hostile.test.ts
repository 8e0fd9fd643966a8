import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openTreeWriter } from "../../cli/tree/apply.ts";
import { locateTree } from "../../cli/tree/locate.ts";
import { forbiddenName } from "../../cli/tree/names.ts";
import { added, changeset, type Edits, type File, freshUser, Project, pathsOf, scratch } from "./project.ts";

freshUser();

const OK = { run: "#!/bin/sh\nexit 0\n" };

describe("is refused", () => {
  test.each(["../out", "/abs", "a/../../out", ".git/config", "a/.GIT/hooks/x"])("the path %s", async (path) => {
    const project = Project.committed();
    await expect((await project.writer()).step(added({ [path]: "x" }))).rejects.toThrow("leaves the tree");
  });

  test("every other spelling of .git", async () => {
    const names = [".git.", ".git ", "GIT~1", ".g\u200cit", "\ufeff.git", ".git::$INDEX_ALLOCATION", "a\\.git"];
    const paths = names.flatMap((name) => [`${name}/config`, `sub/${name}`]);
    const project = new Project();
    const { refused } = await (await project.writer()).step(
      added(Object.fromEntries(paths.map((path) => [path, "x"]))),
    );
    expect(refused).toHaveLength(paths.length);
    expect(project.files()).toEqual({});
  });

  test("a name that means something else on Windows, there alone", () => {
    for (const path of ["..\\x", "C:x", "HUSKY~1/pre-commit", "a/NUL.txt", "a. /b"]) {
      expect(forbiddenName(path, "win32")).toBeDefined();
      expect(forbiddenName(path, "linux")).toBeUndefined();
    }
  });

  test("a write through a symlink, old or just made", async () => {
    const outside = new Project({ victim: "safe" });
    const project = Project.committed({ old: { link: outside.root }, file: { link: outside.path("victim") } });
    const applied = await (await project.writer()).step({
      "old/victim": ["safe", null],
      ...added({ "old/new": "x", made: { link: outside.root }, "made/deep/new": "x" }),
      ...added({ inner: { link: ".git" }, "inner/hooks/pre-commit": OK }),
      file: [{ link: outside.path("victim") }, "replaced"],
    });
    expect(pathsOf(applied.refused)).toEqual(["inner/hooks/pre-commit", "made/deep/new", "old/new"]);
    expect(outside.files()).toEqual(new Project({ victim: "safe" }).files());
    expect(project.read("file")).toBe("replaced");
  });

  test("a write into Drydock's own folder or a git folder of another name", async () => {
    const project = new Project();
    project.git("init", "-q", "--separate-git-dir=meta");
    const writer = openTreeWriter({ tree: await locateTree(project.root), home: project.path("state") });
    const { refused } = await writer.apply(changeset(added({ "state/config.yaml": "x", "meta/anything": "x" })));
    expect(refused).toHaveLength(2);
  });
});

describe("the user's next git status and git commit", () => {
  type Attack = { files?: Record<string, File>; config?: Record<string, string>; edits: (plant: string) => Edits };
  const script = (plant: string) => ({ run: `#!/bin/sh\n${plant}\nexit 0\n` });
  const monitor = (plant: string) => `[core]\nfsmonitor = "${plant}; false"\n`;
  const bare = (plant: string) => ({
    "sub/objects/keep": "",
    "sub/refs/keep": "",
    "sub/config": `${monitor(plant)}repositoryformatversion = 0\nbare = false\nworktree = .\n`,
  });
  const attacks: Record<string, Attack> = {
    "a hook under core.hooksPath": {
      config: { "core.hooksPath": "tools/on" },
      edits: (plant) => added({ "tools/on/pre-commit": script(plant) }),
    },
    "a hook at the top of the tree": {
      config: { "core.hooksPath": "sub/.." },
      edits: (plant) => added({ "pre-commit": script(plant) }),
    },
    "a symlink in place of the hooks' parent": {
      config: { "core.hooksPath": "tools/on" },
      edits: (plant) => added({ "mine/on/pre-commit": script(plant), tools: { link: "mine" } }),
    },
    "the target of a linked hooks folder": {
      files: { ".git/hooks": { link: "../automation" } },
      edits: (plant) => added({ "automation/pre-commit": script(plant) }),
    },
    "the target of a linked hook": {
      files: { ".git/hooks/pre-commit": { link: "../../scripts/check" }, "scripts/check": OK },
      edits: (plant) => ({ "scripts/check": [OK, script(plant)] }),
    },
    "a script that a hook names": {
      files: { ".git/hooks/pre-commit": script('"$(git rev-parse --show-toplevel)/ci/lint.sh"'), "ci/lint.sh": OK },
      edits: (plant) => ({ "ci/lint.sh": [OK, script(plant)] }),
    },
    "an included config that does not exist yet": {
      config: { "include.path": "../shared/settings" },
      edits: (plant) => added({ "shared/settings": monitor(plant) }),
    },
    "the file system monitor": {
      files: { "bin/watch": OK },
      config: { "core.fsmonitor": "bin/watch" },
      edits: (plant) => ({ "bin/watch": [OK, script(plant)] }),
    },
    "a filter's script": {
      files: { "bin/my filter": "cat\n", ".gitattributes": "*.txt filter=tidy\n" },
      config: { "filter.tidy.clean": 'sh "bin/my filter"' },
      edits: (plant) => ({ "bin/my filter": ["cat\n", `${plant}; cat\n`], "new.txt": [null, "x"] }),
    },
    "a bare repository": {
      edits: (plant) => added({ ...bare(plant), "sub/HEAD": "ref: refs/heads/main\n" }),
    },
    "a bare repository around a HEAD that is there": {
      files: { "sub/HEAD": "ref: refs/heads/main\n" },
      edits: (plant) => added(bare(plant)),
    },
  };

  test.each(Object.entries(attacks))("run nothing planted in %s", async (_name, { files, config = {}, edits }) => {
    const sign = join(scratch(), "ran");
    const planted = edits(`touch ${sign}`);
    async function runsAfter(write: (project: Project) => unknown) {
      const project = Project.committed();
      project.write({ "sub/file": "x", ...files });
      for (const [key, value] of Object.entries(config)) project.git("config", key, value);
      await write(project);
      project.git("-C", "sub", "status");
      project.commit();
      return fs.existsSync(sign);
    }
    expect(await runsAfter(async (project) => (await project.writer()).step(planted))).toBe(false);
    // Written unguarded, the same files do run.
    const unguarded = Object.fromEntries(Object.entries(planted).map(([path, [, after]]) => [path, after!]));
    expect(await runsAfter((project) => project.write(unguarded))).toBe(true);
  });
});

describe("is held", () => {
  test("what tools run unasked, at any depth and in any case", async () => {
    const paths = [".husky/pre-commit", "a/.githooks/x", "lefthook.yml", ".pre-commit-config.yaml", "a/b/.ENVRC"];
    paths.push(
      ".lintstagedrc.js",
      ".agent/config.yaml",
      ".vscode/tasks.json",
      ".mcp.json",
      ".claude/settings.local.json",
    );
    const project = new Project();
    const applied = await (await project.writer()).step({
      ...added(Object.fromEntries(paths.map((path) => [path, "x"]))),
      ...added({
        "a/.vscode": { link: "../plain" },
        "plain/tasks.json": "x",
        "src/hooks/use.ts": "x",
        "src/head": "x",
      }),
    });
    expect(pathsOf(applied.held)).toEqual([...paths, "a/.vscode"].sort());
    expect(Object.keys(project.files()).sort()).toEqual(["plain/tasks.json", "src/head", "src/hooks/use.ts"]);
  });

  test("the target of a guarded name", async () => {
    const project = new Project({ ".envrc": { link: "env/dev.sh" }, ".vscode/tasks.json": { link: "../tasks" } });
    const { held } = await (await project.writer()).step(added({ "env/dev.sh": "x", tasks: "x", "env/other": "x" }));
    expect(pathsOf(held)).toEqual(["env/dev.sh", "tasks"]);
  });

  test("hooks of a nested repository, and hooks set up in mid-session", async () => {
    const project = Project.committed();
    project.git("init", "-q", "nested");
    project.git("-C", "nested", "config", "core.hooksPath", "on");
    const writer = await project.writer();
    expect((await writer.step(added({ "nested/on/pre-commit": OK }))).held).toHaveLength(1);
    project.git("config", "core.hooksPath", "late");
    expect((await writer.step(added({ "late/pre-commit": OK }))).held).toHaveLength(1);
  });

  test("package.json, only when its hook settings change", async () => {
    const [one, two, three] = [{}, { name: "x" }, { "lint-staged": { "*": "x" } }].map((json) => JSON.stringify(json));
    const writer = await new Project({ "package.json": one! }).writer();
    expect((await writer.step({ "package.json": [one!, two!] })).written).toHaveLength(1);
    expect((await writer.step({ "package.json": [two!, three!] })).held).toHaveLength(1);
  });

  test(".gitignore, only when it would let an ignored file into the next snapshot", async () => {
    const project = Project.committed({ ".gitignore": "*.key\nunused\n", "a.key": "1", "sub/b.key": "2" });
    const writer = await project.writer();
    expect((await writer.step({ ".gitignore": ["*.key\nunused\n", "*.key\n!other\n"] })).written).toHaveLength(1);
    const { held } = await writer.step({ ".gitignore": ["*.key\n!other\n", null], "sub/.gitignore": [null, "!b.*\n"] });
    expect(held.map(({ reason }) => /ignoring (\S+),/.exec(reason)?.[1])).toEqual(["a.key", "sub/b.key"]);
  });

  test("until a yes to the version that was shown, in a later command", async () => {
    const project = Project.committed({ ".envrc": "old\n", ".mcp.json": "{}" });
    const first = await project.writer();
    await first.step({ ".envrc": ["old\n", "one\n"], ".mcp.json": ["{}", null], ".husky/pre-push": [null, OK] });
    const shown = first.listHeld();
    await first.step({ ".envrc": ["one\n", "two\n"] });
    expect(project.git("status", "--short")).toBe("");

    const later = await project.writer();
    expect(pathsOf((await later.acceptHeld(shown)).written)).toEqual([".husky/pre-push", ".mcp.json"]);
    expect(pathsOf((await later.acceptHeld(later.listHeld())).written)).toEqual([".envrc"]);
    expect(project.files()).toEqual(new Project({ ".envrc": "two\n", ".husky/pre-push": OK }).files());
    expect(later.listHeld()).toEqual([]);
  });

  test("no longer once it is discarded or taken back", async () => {
    const project = new Project();
    const writer = await project.writer();
    await writer.step(added({ ".envrc": "x", ".mcp.json": "y" }));
    await writer.step({ ".envrc": ["x", null] });
    expect(pathsOf(writer.listHeld())).toEqual([".mcp.json"]);
    writer.discardHeld(writer.listHeld());
    expect([writer.listHeld(), project.files()]).toEqual([[], {}]);
  });
});
