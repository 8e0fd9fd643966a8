import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Survey } from "../../runner/toolbox/workspace/survey.ts";
import { commitAll, git, listing, namesOf, sh, write } from "./files.ts";
import { folder, localVolume, startRun, startSession, useRig } from "./rig.ts";

useRig();

function project() {
  const user = folder({ ".gitignore": "cache/\n", "src/a": "one\n", b: "one\n" });
  commitAll(user);
  return user;
}
const view = (root: string) => ({
  status: git(root, "status", "--porcelain", "--branch").replace(/\.\.\..*/, ""),
  log: git(root, "log", "--all", "--format=%H"),
  files: listing(root),
});

test.each([
  ["a branch", (user: string) => git(user, "checkout", "-qb", "fix/été")],
  ["a detached HEAD", (user: string) => git(user, "checkout", "-q", "--detach")],
  ["an unborn branch", (user: string) => sh(user, "rm -rf .git; git init -q -b trunk")],
  [
    "a shallow clone",
    (user: string) => sh(user, 'git clone -q --depth 1 "file://$PWD" d; rm -rf .git; mv d/.git .; rm -r d'),
  ],
  [
    "a submodule that was never fetched",
    (user: string) => {
      write(user, { ".gitmodules": '[submodule "m"]\npath = lib/m\nurl = ../m\n' });
      sh(user, `mkdir -p lib/m; git add .; git update-index --add --cacheinfo 160000,${"1".repeat(40)},lib/m`);
      git(user, "commit", "-qm", "Add a submodule");
    },
  ],
])("the model's git sees what the user's sees, on %s", async (_what, arrange) => {
  const user = project();
  write(user, { c: "second commit\n" });
  commitAll(user, "Second");
  arrange(user);
  write(user, { "src/a": "uncommitted\n", untracked: "" });
  rmSync(join(user, "b"));
  const { root } = await startRun(user);
  expect(view(root)).toEqual(view(user));
  git(root, "fsck", "--connectivity-only");
});

test("commits made where there was no history come back as a whole bundle", async () => {
  const { session, workspace, root } = await startRun(null);
  sh(root, "echo 1 > a; git add a; git commit -qm First");
  const clone = folder();
  git(clone, "clone", "-qb", "agent", await session.fetch((await workspace.finish()).artifacts[1]!), ".");
  expect(listing(clone)).toEqual(listing(root));
});

test("a later session on an unchanged tree is one call, with no git and no file rewritten", async () => {
  const user = project();
  const { volume, root } = await startRun(user);
  const { ctimeMs } = statSync(join(root, "src/a"));
  await volume.replaceToolbox();
  const next = await startSession(user);
  volume.takeCalls();
  volume.takeGitRuns();
  await next.open(volume);
  expect([volume.takeCalls(), volume.takeGitRuns()]).toEqual([["restoreWorkspace"], []]);
  expect(statSync(join(root, "src/a")).ctimeMs).toBe(ctimeMs);
  expect(view(root)).toEqual(view(user));
});

const leaveTraces = `echo two > src/a; git commit -qam Mine; git tag mine; git config alias.mine status
  mkdir -p cache empty src/.git ../home/.npm; touch cache/x .git/hooks/pre-commit ../home/.npm/x ../home/given`;

test("nothing of one session reaches another", async () => {
  const user = project();
  const { volume, root, step } = await startRun(user);
  sh(root, leaveTraces);
  await step();
  await (await startSession(user)).open(volume, { openedWith: [join(volume.home, "given"), "/tmp/other"] });
  expect(view(root)).toEqual(view(user));
  expect(readdirSync(root).sort()).toEqual([".git", ".gitignore", "b", "src"]);
  expect(readdirSync(join(root, "src"))).toEqual(["a"]);
  expect(readdirSync(volume.home)).toEqual(["given"]);
  expect(readdirSync(join(root, ".git/hooks"))).toEqual([]);
  expect(readFileSync(join(root, ".git/config"), "utf8")).not.toContain("mine");
});

test("a session keeps its ignored files and home, and its commits until the user's HEAD moves", async () => {
  const user = project();
  const { session, volume, root, step } = await startRun(user);
  sh(root, leaveTraces);
  await step();
  write(user, { b: "the user's edit\n" });
  await session.followUp({ snapshot: true });
  volume.takeCalls();
  await session.open(volume);
  expect(volume.takeCalls()).toEqual(["restoreWorkspace", "addPack", "restoreWorkspace"]);
  expect(listing(root)).toEqual({ ...listing(user), "cache/x": expect.anything() });
  expect(git(root, "log", "--format=%s")).toBe("Mine\nStart\n");

  commitAll(user, "Theirs");
  await session.followUp({ snapshot: true });
  await session.open(volume);
  expect(view(root)).toMatchObject({ status: "## main\n", log: view(user).log });
  expect([existsSync(join(root, "cache/x")), namesOf(volume.home)]).toEqual([true, [".npm/x", "given"]]);
});

test("after a survey, a new commit costs only what it changed", async () => {
  const user = project();
  const { volume, root } = await startRun(user);
  sh(root, leaveTraces);
  await volume.survey();
  write(user, { b: "committed\n", "node_modules/kept/index.js": "" });
  commitAll(user, "Theirs");
  volume.takeGitRuns();
  const swept = vi.spyOn(Survey.prototype, "keepOnly");
  onTestFinished(() => swept.mockRestore());
  await (await startSession(user)).open(volume);
  expect(swept).toHaveBeenCalledOnce();
  const runs = volume.takeGitRuns();
  expect([runs.includes("diff-tree"), runs.includes("ls-tree")]).toEqual([true, false]);
  expect(view(root)).toEqual(view(user));
  expect(readdirSync(root).sort()).toEqual([".git", ".gitignore", "b", "node_modules", "src"]);
  expect(readdirSync(join(root, "src"))).toEqual(["a"]);
});

test("a survey is not believed once something has written to the volume", async () => {
  const user = project();
  const { volume, root } = await startRun(user);
  await volume.survey();
  write(root, { "src/a": "late\n", "src/cache/late": "" });
  await (await startSession(user)).open(volume);
  expect(listing(root)).toEqual(listing(user));
});

test("an included file that the user deleted goes, although it is ignored", async () => {
  const user = project();
  write(user, { "cache/key": "1" });
  const { session, volume, root } = await startRun(user, ["cache/key"]);
  expect(namesOf(root)).toContain("cache/key");
  rmSync(join(user, "cache/key"));
  await session.followUp({ snapshot: true });
  await session.open(volume);
  expect(listing(root)).toEqual(listing(user));
});

test("a rollback judges strays by the restored ignore rules", async () => {
  const user = project();
  const { session, volume, root } = await startRun(user);
  write(root, { "cache/x": "", ".gitignore": "hidden\n", hidden: "", "src/.gitignore": "deep\n", "src/deep/x": "" });
  await session.open(volume);
  expect(listing(root)).toEqual({ ...listing(user), "cache/x": expect.anything() });
});

test("a volume that is behind gets only the checkpoints it lacks, and reports all changes since the base", async () => {
  const { session, volume, root, step } = await startRun(project());
  write(root, { first: "1" });
  await step();
  await session.followUp();
  const other = localVolume();
  const takenOver = await session.open(other);
  write(other.workspace, { second: "2" });
  await takenOver.finish();
  await session.followUp();
  volume.takeCalls();
  const back = await session.open(volume);
  expect(volume.takeCalls()).toEqual(["restoreWorkspace", "addCheckpoint", "restoreWorkspace"]);
  expect(listing(root)).toEqual(listing(other.workspace));
  expect(await back.finish()).toMatchObject({
    changedFiles: ["first", "second"],
    artifacts: [{ name: "changes-3.patch" }],
  });
});

test("a volume that is ahead of the log goes back", async () => {
  const { session, volume, root, step } = await startRun(project());
  write(root, { b: "logged" });
  await step();
  const logged = listing(root);
  for (const b of ["lost", "lost too", "and this"]) {
    write(root, { b });
    await step();
    session.events.pop();
  }
  await session.open(volume);
  expect(listing(root)).toEqual(logged);
});

test.each([
  ["a cut pack", "truncate -s 40 objects/pack/*.pack"],
  [
    "a garbled pack",
    "for p in objects/pack/*.pack; do dd if=/dev/zero of=$p bs=1 seek=12 count=$(($(wc -c < $p) - 32)) conv=notrunc; done",
  ],
  ["a garbled copy", "for copy in copies/*; do echo junk > $copy; done"],
  ["emptied records", "truncate -s 0 stats ledger/*/* index/*"],
  ["a file in place of the store", "cd ..; rm -r workspace; touch workspace"],
])("a volume with %s is restored all the same", async (_what, damage) => {
  const { session, volume, root, step } = await startRun(project());
  write(root, { b: "checkpointed" });
  await step();
  const before = view(root);
  sh(join(volume.state, "workspace"), `chmod -R u+w .; ${damage}`);
  sh(root, "rm -r b src .git");
  await session.open(volume);
  expect(view(root)).toEqual(before);
});

test("a checkpoint that cannot be downloaded fails the restore and spares the volume", async () => {
  const { session, volume, root } = await startRun(null);
  write(root, { "node_modules/x": "" });
  const checkpoints = [{ name: "absent", kind: "checkpoint" as const, size: 1, sha256: "0".repeat(64) }];
  await expect(session.open(volume, { state: { snapshot: null, checkpoints } })).rejects.toMatchObject({
    kind: "not_found",
  });
  expect(namesOf(root)).toEqual(["node_modules/x"]);
});
