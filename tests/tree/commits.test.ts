import { execFileSync } from "node:child_process";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { freshUser, Project } from "./project.ts";

freshUser();

function bundleOf(sandbox: Project, tip = "HEAD") {
  sandbox.git("update-ref", "refs/heads/agent", tip);
  const args = ["bundle", "create", "-q", "-", "refs/heads/agent", "--tags", "^origin/main"];
  return Readable.from([execFileSync("git", args, { cwd: sandbox.root })]);
}

test("the model's commits arrive as a branch, and nothing else moves or runs", async () => {
  const project = Project.committed();
  const sandbox = project.clone();
  project.write({ ".git/hooks/reference-transaction": { run: "#!/bin/sh\ntouch ran\n" } });
  const main = project.git("rev-parse", "main");
  const writer = await project.writer();
  for (const step of ["one", "two"]) {
    sandbox.write({ [step]: step });
    const tip = sandbox.commit();
    sandbox.git("tag", step);
    expect(await writer.importCommits(bundleOf(sandbox), "agent/s1")).toBe("agent/s1");
    expect(project.git("show-ref")).toBe(`${tip} refs/heads/agent/s1\n${main} refs/heads/main`);
  }
  expect([project.has("ran"), project.has(".git/FETCH_HEAD"), project.git("status", "-s")]).toEqual([false, false, ""]);
});

test("a branch that is checked out, or would lose commits, stays where it is", async () => {
  const project = Project.committed();
  const sandbox = project.clone();
  const writer = await project.writer();
  const first = sandbox.commit("First");
  expect(await writer.importCommits(bundleOf(sandbox), "main")).toBe(`main-${first.slice(0, 8)}`);
  await writer.importCommits(bundleOf(sandbox), "agent/s1");
  sandbox.git("commit", "-q", "--amend", "--allow-empty", "-m", "Amended");
  const beside = await writer.importCommits(bundleOf(sandbox), "agent/s1");
  const subjects = ["main", "agent/s1", beside!].map((ref) => project.git("log", "-1", "--format=%s", ref));
  expect(subjects).toEqual(["Work", "First", "Amended"]);
});

test("a shallow clone takes them", async () => {
  const origin = Project.committed();
  origin.commit();
  const project = origin.clone("--depth=1");
  const sandbox = project.clone();
  const tip = sandbox.commit();
  await (await project.writer()).importCommits(bundleOf(sandbox), "b");
  expect(project.git("rev-parse", "b")).toBe(tip);
});

test("a commit that holds a .git folder, and a file that is no bundle, are refused", async () => {
  const project = Project.committed();
  const sandbox = project.clone();
  const input = `040000 tree ${sandbox.git("rev-parse", "HEAD^{tree}")}\t.git\n`;
  const tree = execFileSync("git", ["mktree"], { cwd: sandbox.root, input, encoding: "utf8" }).trim();
  const tip = sandbox.git("commit-tree", "-p", "HEAD", "-m", "Planted", tree);
  const writer = await project.writer();
  await expect(writer.importCommits(bundleOf(sandbox, tip), "b")).rejects.toThrow("hasDotgit");
  const pointer = Readable.from([`gitdir: ${sandbox.root}/.git\n`]);
  await expect(writer.importCommits(pointer, "b")).rejects.toThrow("were not imported");
  expect(project.git("branch")).toBe("* main");
});

test("a folder without git takes none", async () => {
  expect(await (await new Project().writer()).importCommits(Readable.from(["x"]), "b")).toBeNull();
});
