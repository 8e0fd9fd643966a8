import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { isIgnored } from "../../cli/tree/ignored.ts";
import { locateTree } from "../../cli/tree/locate.ts";
import { sendTree } from "../../cli/tree/send.ts";
import { GiB, sizeLimits } from "../../protocol/limits.ts";
import { historyLimits } from "../../runner/sources/history.ts";
import { MAX_CHAIN } from "../../runner/sources/send-snapshot.ts";
import { TreeSize } from "../../runner/sources/tree-size.ts";
import { submit } from "../control-plane/driver.ts";
import { type File, freshUser, Project, scratch } from "./project.ts";
import { receiver } from "./receiver.ts";

freshUser();
const { plane, receive } = receiver();

async function send(project: Project, { include = [] as string[], home = project.home } = {}) {
  const tree = await locateTree(project.root);
  return receive(tree.source, ({ session }) =>
    sendTree({ client: plane().admin, sessionId: session, tree, home, include }),
  );
}

describe("a snapshot holds", () => {
  test("the files byte for byte, and leaves the repository as it was", async () => {
    const project = Project.committed({ gone: "1", staged: "2", "now-link/a": "3", local: "4" });
    project.write({ staged: "staged" });
    project.git("add", "staged");
    project.git("update-index", "--skip-worktree", "local");
    project.git("config", "core.autocrlf", "true");
    project.git("config", "filter.upper.clean", "tr a-z A-Z");
    project.remove("gone");
    project.write({
      ".gitattributes": "*.txt text eol=lf ident filter=upper\n*.wide working-tree-encoding=UTF-16\n",
      "a.txt": "$Id: kept $\r\nlower\r\n",
      "b.wide": Buffer.from("\ufeffwide", "utf16le"),
      staged: "and changed",
      local: "mine",
      "now-link": { link: "real" },
      "real/a": { run: "x" },
      '-odd "name"\n\t*': "",
    });
    fs.writeFileSync(Buffer.from(`${project.root}/caf\xe9`, "latin1"), "latin1");
    const gitFiles = new Project({}, project.path(".git"));
    const before = gitFiles.files();
    const { files, snapshot, commits } = await send(project);
    expect(files).toEqual(project.files());
    expect(gitFiles.files()).toEqual(before);
    expect([snapshot.head, snapshot.branch, commits]).toEqual([project.git("rev-parse", "HEAD"), "main", 1]);
  });

  test("no ignored file, unless it is tracked or included", async () => {
    const project = Project.committed({ "tracked.log": "" });
    new Project({ ".config/git/ignore": "global\n" }, process.env.HOME);
    project.write({ ".gitignore": "\ufeff*.log\r\nbuild/\r\n", ".git/info/exclude": "private\n" });
    project.write({ global: "", private: "", "a.log": "", "build/北/x": "", "build/y": "" });
    expect((await send(project)).paths).toEqual([".gitignore", "tracked.log"]);
    const { paths } = await send(project, { include: ["北/", "*.log"] });
    expect(paths).toEqual([".gitignore", "a.log", Buffer.from("build/北/x").toString("latin1"), "tracked.log"]);
  });

  test("no untracked .env, though git would track it, unless it is included", async () => {
    const project = Project.committed({ "北/.env.test": "" });
    const keys = [".env", "a/.env.local"];
    project.write(Object.fromEntries([...keys, ".env.example", "a.env"].map((path) => [path, "KEY=1"])));
    const sent = [".env.example", "a.env", Buffer.from("北/.env.test").toString("latin1")];
    expect((await send(project)).paths).toEqual(sent);
    const ignored = await Promise.all([...keys, ...sent].map((path) => isIgnored(project.root, path)));
    expect(ignored).toEqual([true, true, false, false, false]);
    expect((await send(project, { include: ["/.env"] })).paths).toEqual([".env", ...sent]);
  });

  test("an untracked .env that the agent wrote, until the user changes it", async () => {
    const project = Project.committed({ main: "" });
    await (await project.writer()).step({ ".env": [null, "PORT=1\n"] });
    expect((await send(project)).paths).toEqual([".env", "main"]);
    project.write({ ".env": "PORT=1\nKEY=mine\n" });
    expect((await send(project)).paths).toEqual(["main"]);
  });

  test("a folder without git, less its secrets, its dependencies and Drydock's own state", async () => {
    const ignored = [".env", "a/.env.local", "node_modules/x", ".venv/x", "a/__pycache__/x", "a/out", "state/token"];
    const project = new Project(Object.fromEntries(ignored.map((path) => [path, "x"])));
    project.write({ "a/.gitignore": "out\n!.env.example\n", "a/.env.example": "", main: "" });
    const { paths, snapshot } = await send(project, { home: project.path("state") });
    expect(paths).toEqual(["a/.env.example", "a/.gitignore", "main"]);
    expect([snapshot.head, project.has(".git")]).toEqual([null, false]);
    expect((await send(new Project())).paths).toEqual([]);
  });

  test("submodules and nested repositories as plain files, under their own rules", async () => {
    const library = Project.committed({ ".gitignore": "out\n", lib: "1" });
    const project = Project.committed({ ".gitignore": "*.tmp\n" });
    project.git("submodule", "add", "-q", library.root, "module");
    project.git("init", "-q", "deep/nested");
    project.git("-C", "deep/nested", "config", "core.fsmonitor", "touch ran; false");
    project.write({ "module/out": "", "module/new.tmp": "", "deep/nested/a": "", "deep/nested/b": "" });
    project.write({ "deep/nested/.git/info/exclude": "b\n" });
    const all = [".gitignore", ".gitmodules", "deep/nested/a", "module/.gitignore", "module/lib", "module/new.tmp"];
    expect((await send(project)).paths).toEqual(all);
    expect((await send(project, { include: ["/module/out"] })).paths).toEqual([...all, "module/out"]);
  });

  test("a file that was away for a moment while the last one was taken", async () => {
    const project = Project.committed({ saved: "1", other: "2" });
    const realGit = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
    const script = `#!/bin/sh\n[ "$1" = update-index ] && rm -f saved\nexec '${realGit}' "$@"\n`;
    vi.stubEnv("PATH", `${new Project({ git: { run: script } }).root}:${process.env.PATH}`);
    const first = await send(project).finally(() => vi.stubEnv("PATH", process.env.PATH?.replace(/^[^:]*:/, "")));
    expect(first.paths).toEqual(["other"]);
    project.write({ saved: "3" });
    expect((await send(project)).files).toEqual(project.files());
  });

  test("exactly the tree, after any series of changes", async () => {
    const path = fc.array(fc.constantFrom("a", "b", "é \n"), { minLength: 1, maxLength: 3 });
    const file = fc.oneof(
      fc.constantFrom<File | null>(null, "1\r\n", "2\r\n", { run: "1\r\n" }, { link: "a" }, { link: "../b" }),
      fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    );
    const round = fc.record({ edits: fc.array(fc.tuple(path, file), { maxLength: 4 }), commit: fc.boolean() });
    const property = fc.asyncProperty(
      fc.boolean(),
      fc.array(round, { minLength: 3, maxLength: 5 }),
      async (git, rounds) => {
        const project = git ? Project.committed({ ".gitattributes": "* text=auto\n" }) : new Project();
        for (const { edits, commit } of rounds) {
          for (const [parts, content] of edits) {
            for (let depth = 1; depth < parts.length; depth++) {
              const folder = parts.slice(0, depth).join("/");
              if (project.has(folder) && !fs.lstatSync(project.path(folder)).isDirectory()) project.remove(folder);
            }
            if (content === null) project.remove(parts.join("/"));
            else project.write({ [parts.join("/")]: content });
          }
          if (git && commit) project.commit();
          expect((await send(project)).files).toEqual(project.files());
        }
      },
    );
    await fc.assert(property, { seed: 11, numRuns: 15 });
  });
});

describe("only what the server lacks is sent", () => {
  test.each([true, false])("with git: %s", async (git) => {
    const files = Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`src/${n}`, `${n}`]));
    const project = git ? Project.committed(files) : new Project(files);
    const first = await send(project);
    expect((await send(project)).snapshot).toEqual(first.snapshot);
    expect((await send(project, { home: scratch() })).snapshot).toEqual(first.snapshot);
    project.write({ new: "file" });
    expect((await send(project)).objectCounts.slice(1)).toEqual([3]);
    project.write({ new: "again" });
    expect((await send(project, { home: scratch() })).snapshot.packs).toHaveLength(1);
  });

  test("until the chain is long", async () => {
    const project = new Project();
    const lengths = [];
    for (let step = 0; step <= MAX_CHAIN; step++) {
      project.write({ step: `${step}` });
      lengths.push((await send(project)).snapshot.packs.length);
    }
    expect(lengths.slice(-2)).toEqual([MAX_CHAIN, 1]);
  });

  test("and a deleted file that comes back is noticed", async () => {
    const project = Project.committed();
    project.remove("a.txt");
    await send(project);
    project.write({ "a.txt": "back" });
    expect((await send(project)).files).toEqual(project.files());
  });
});

describe("history", () => {
  function withVersions() {
    const project = Project.committed({ "in/a": "1", "out/b": "1" });
    project.write({ "in/a": "2", "out/b": "2" });
    project.commit();
    project.git("config", "uploadpack.allowFilter", "true");
    return project;
  }

  test.each([
    [["--depth=1"], 1],
    [["--filter=blob:none"], 1],
    [["--sparse"], 2],
    [["--sparse", "--filter=blob:none"], 0],
  ])("of a clone made with %s is sent as far as it is whole, with its origin gone", async (flags, commits) => {
    const origin = withVersions();
    const project = origin.clone(...flags);
    origin.remove(".");
    for (const packs of [1, 2]) {
      project.write({ edit: `edit ${packs}` });
      const sent = await send(project);
      expect([sent.files, sent.commits, sent.snapshot.packs.length]).toEqual([project.files(), commits, packs]);
    }
  });

  test("may be unborn, detached, in a worktree or SHA-256", async () => {
    const project = new Project({ a: "1" });
    project.git("init", "-q");
    expect((await send(project)).snapshot).toMatchObject({ head: null, branch: "main" });
    const head = project.commit();
    const worktree = new Project();
    project.git("worktree", "add", "-q", "--detach", worktree.root);
    expect((await send(project)).snapshot).toMatchObject({ head, branch: "main" });
    expect((await send(worktree)).snapshot).toMatchObject({ head, branch: null });
    const modern = Project.committed({ a: "1" }, "--object-format=sha256");
    expect(await send(modern)).toMatchObject({ files: modern.files(), commits: 0 });
  });

  test("is bounded, grows by what is new, and follows a jump into the past", async () => {
    const project = Project.committed();
    project.growHistory(historyLimits.commits + 20);
    expect((await send(project)).commits).toBe(historyLimits.commits);
    project.commit();
    expect(await send(project)).toMatchObject({
      commits: historyLimits.commits + 1,
      objectCounts: [expect.anything(), 2],
    });
    project.git("checkout", "-q", `main~${historyLimits.commits + 10}`);
    expect((await send(project)).commits).toBe(12);
  });
});

describe("the shadow repository", () => {
  test("recovers when the user's git has pruned what it borrowed", async () => {
    const project = Project.committed({ kept: "1" });
    project.write({ kept: "2", borrowed: "3" });
    project.git("add", "-A");
    for (const name of ["kept", "borrowed"]) fs.utimesSync(project.path(name), 1, 1);
    await send(project);
    project.git("reset", "-q");
    project.git("prune", "--expire=now");
    project.write({ new: "4" });
    expect((await send(project)).files).toEqual(project.files());
  });

  test("drops what is old and unused, and the shadows of forgotten trees", async () => {
    const project = new Project({ kept: "1", old: randomBytes(100) });
    const forgotten = new Project({ a: "1" });
    const { files } = await send(project);
    await send(forgotten, { home: project.home });
    const stored = () => fs.readdirSync(project.home, { recursive: true, encoding: "utf8" });
    for (const path of stored()) fs.utimesSync(join(project.home, path), 1, 1);
    project.remove("old");
    expect((await send(project)).files).toEqual(project.files());
    const isStored = (name: string) => stored().some((path) => path.endsWith(files[name]!.slice(-38)));
    expect([isStored("kept"), isStored("old")]).toEqual([true, false]);
    expect(fs.readdirSync(join(project.home, "trees"))).toHaveLength(1);
  });

  test("serves several commands at once", async () => {
    const project = Project.committed();
    const tree = await locateTree(project.root);
    const client = plane().admin;
    for (const round of ["1", "2"]) {
      project.write({ round });
      const sessions = await Promise.all([1, 2, 3, 4].map(() => submit(plane(), {}, { workspace: tree.source })));
      await Promise.all(
        sessions.map((sessionId) => sendTree({ client, sessionId, tree, home: project.home, include: [] })),
      );
      const commits = new Set();
      for (const session of sessions) {
        const { events } = await client.call("GET /v1/sessions/{session}/events", { session });
        for (const event of events) if (event.type === "snapshot") commits.add(event.snapshot.commit);
        await client.call("POST /v1/sessions/{session}/cancel", { session, body: {} });
      }
      const sent = await send(project);
      expect([sent.files, [...commits]]).toEqual([project.files(), [sent.snapshot.commit]]);
    }
  });
});

describe("an oversized tree is refused with its largest parts", () => {
  test("by bytes, before anything is hashed", async () => {
    const project = new Project({ "data/huge": "", "src/a": "1" });
    fs.truncateSync(project.path("data/huge"), 3 * GiB);
    await expect(send(project)).rejects.toThrow(/more than 2 GiB.*"data\/" \(3072 MiB\).*\.gitignore/);
    const [key = ""] = fs.readdirSync(join(project.home, "trees"));
    expect(fs.readdirSync(join(project.home, "trees", key, "objects"))).toEqual(["info"]);
  });

  test("by bytes, when a file grows later", async () => {
    const project = new Project({ "data/huge": "", "src/a": "1" });
    await send(project);
    fs.truncateSync(project.path("data/huge"), 3 * GiB);
    await expect(send(project)).rejects.toThrow(/more than 2 GiB.*"data\/" \(3072 MiB\)/);
  });

  test("by files, as soon as it passes the limit", () => {
    const size = new TreeSize("Next step.");
    for (let n = 0; n < sizeLimits.treeFiles; n++) size.add("cache/file");
    expect(() => size.add("one-more")).toThrow('"cache/" (500000 files), "one-more" (1 files). Next step.');
  });
});
