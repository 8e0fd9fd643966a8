import fs from "node:fs";
import { homedir } from "node:os";
import { expect, test, vi } from "vitest";
import { locateTree } from "../../cli/tree/locate.ts";
import { Grounding, WorkspaceSource } from "../../protocol/workspace.ts";
import { freshUser, Project } from "./project.ts";

freshUser();

const locate = (cwd: string) => locateTree(cwd, 60_000);
const instructionsIn = async (cwd: string) => (await locate(cwd)).grounding.instructions;

test("a subdirectory belongs to its repository, whatever a calling hook left in the environment", async () => {
  const project = Project.committed({ "src/deep/a": "1", b: "2" });
  const other = Project.committed();
  project.write({ "src/deep/a": "changed", "北.txt": "" });
  fs.utimesSync(project.path("b"), 1, 1);
  const commit = project.git("log", "--oneline");
  const index = fs.readFileSync(project.path(".git/index"));
  vi.stubEnv("GIT_DIR", other.path(".git"));
  vi.stubEnv("GIT_INDEX_FILE", other.path(".git/index"));
  const tree = await locate(project.path("src/deep"));
  expect(tree.root).toBe(project.root);
  expect(WorkspaceSource.parse(tree.source)).toMatchObject({ subdirectory: "src/deep" });
  expect(tree.grounding.git).toBe(`Branch: main\nStatus:\n M src/deep/a\n?? 北.txt\nLast commits:\n${commit}`);
  expect(fs.readFileSync(project.path(".git/index"))).toEqual(index);
});

test("the key follows the real root", async () => {
  const project = Project.committed();
  const other = new Project({ link: { link: project.root } });
  const keys = await Promise.all([project.root, other.path("link"), other.root].map(locate));
  expect(keys.map(({ source }) => source.key === keys[0]!.source.key)).toEqual([true, true, false]);
});

test("a worktree is its own root, and an ignored folder a tree without git", async () => {
  const project = Project.committed({ ".gitignore": "tmp/\n", "tmp/play/a": "1" });
  project.git("worktree", "add", "-q", "--detach", "tmp/work");
  expect((await locate(project.path("tmp/work"))).grounding.git).toContain("detached HEAD");
  expect(await locate(project.path("tmp/play"))).toMatchObject({
    root: project.path("tmp/play"),
    grounding: { git: null },
  });
});

test("a repository with no commit says so", async () => {
  const project = new Project();
  project.git("init", "-q");
  expect((await locate(project.root)).grounding.git).toBe("Branch: main\nStatus: clean\nLast commits: none");
});

test("the home directory, the root and a missing folder are refused, but not a folder in a home kept in git", async () => {
  await expect(locate(homedir())).rejects.toThrow(/home directory.*--cwd/);
  await expect(locate("/")).rejects.toThrow("--cwd");
  await expect(locate(`${homedir()}/missing`)).rejects.toThrow("is not a directory");
  const home = new Project({ "project/a": "1" }, homedir());
  home.git("init", "-q");
  expect((await locate(home.path("project"))).root).toBe(home.path("project"));
});

test("a late status is left out, and a long one capped", async () => {
  const project = Project.committed();
  project.write(Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`${"long".repeat(60)}${n}`, ""])));
  expect(Grounding.parse((await locate(project.root)).grounding).git).toContain("(and more; run `git status`)");
  project.git("config", "core.fsmonitor", "sleep 600; false");
  expect((await locateTree(project.root)).grounding.git).toMatch(/Status: left out.*\nLast commits:\n\w+ Work/);
});

test("instructions are read from the root down, as people save them, each once", async () => {
  const project = Project.committed({
    "AGENTS.md": "\ufeffTop\r\nrules\r\n",
    "CLAUDE.md": { link: "AGENTS.md" },
    "a/claude.MD": "Top\nrules",
    "a/agents.md": { link: "../docs/rules.txt" },
    "docs/rules.txt": "Linked",
    "a/b/AGENTS.md": "北".repeat(20_000),
    "elsewhere/AGENTS.md": "Not here",
  });
  const [top, linked, long, ...rest] = await instructionsIn(project.path("a/b"));
  expect([top, linked, rest]).toEqual([
    { path: "AGENTS.md", text: "Top\nrules" },
    { path: "a/agents.md", text: "Linked" },
    [],
  ]);
  expect(long?.text).toMatch(/^北+\n\n\[Cut at 32 KiB. Read a\/b\/AGENTS.md for the rest.\]$/);
});

test("instructions never come through a symlink to a secret", async () => {
  const outside = new Project({ key: "secret" });
  for (const link of [outside.path("key"), ".env", ".git/config", "private/token", "missing", "AGENTS.md"]) {
    const files = { ".gitignore": "private/\n", ".env": "secret", "private/token": "secret", "AGENTS.md": { link } };
    expect(await instructionsIn(new Project(files).root)).toEqual([]);
    expect(await instructionsIn(Project.committed({ ...files, ".gitignore": "private/\n.env\n" }).root)).toEqual([]);
  }
});
