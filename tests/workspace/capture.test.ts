import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, linkSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import { expect, test, vi } from "vitest";
import { commitAll, git, listing, namesOf, sh, write } from "./files.ts";
import { folder, localVolume, startRun, startSession, useRig } from "./rig.ts";

const faults = vi.hoisted(() => ({ watchLimit: false, lstats: 0 }));
vi.mock("node:fs", async (original) => {
  const fs: any = await original();
  return {
    ...fs,
    lstatSync(...args: any[]) {
      faults.lstats++;
      return fs.lstatSync(...args);
    },
    // The real limit is shared by every process of the user.
    watch(...args: any[]) {
      if (faults.watchLimit) throw Object.assign(new Error("no more watches"), { code: "ENOSPC" });
      return fs.watch(...args);
    },
  };
});

useRig();

test("a step costs what changed: no git, and no look at other files", async () => {
  const many = Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`src/${n % 10}/${n}`, `${n}`]));
  const { session, volume, root, step } = await startRun(folder(many));
  volume.takeGitRuns();
  faults.lstats = 0;
  expect(await step()).toBe(0);
  write(root, { "src/3/3": "changed" });
  expect(await step()).toBe(1);
  expect(faults.lstats).toBeLessThan(5);
  expect(volume.takeGitRuns()).toEqual([]);
  expect(session.events).toMatchObject([
    { type: "checkpoint", call_id: "call", artifact: null },
    { type: "checkpoint", call_id: "call", artifact: { kind: "checkpoint" } },
  ]);
});

test("rewrites with the same size and mtime are all seen, and a mere touch is not a change", async () => {
  const { root, step } = await startRun(folder({ a: "0" }));
  for (let n = 1; n < 10; n++) {
    write(root, { a: `${n}` });
    utimesSync(join(root, "a"), 1, 1);
    expect(await step()).toBe(1);
  }
  utimesSync(join(root, "a"), 2, 2);
  expect(await step()).toBe(0);
});

test("a renamed or recreated folder is still watched", async () => {
  const { session, root, step } = await startRun(folder({ "a/deep/x": "1", "b/y": "2" }));
  sh(root, "mv a c; rm -r b; mkdir b");
  await step();
  write(root, { "c/deep/x": "3", "b/z": "4" });
  expect(await step()).toBe(2);
  sh(root, "cd ..; mv workspace old; cp -r old workspace");
  await step();
  write(root, { "c/deep/x": "5" });
  expect(await step()).toBe(1);
  expect(listing(await session.replay())).toEqual(listing(root));
});

test("a change that the kernel dropped from its full queue is found", async () => {
  const { root, step } = await startRun(folder({ a: "", b: "", "quiet/c": "" }));
  const queue = Number(readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8"));
  // Nothing reads the queue during this loop, and the kernel merges only equal neighbours.
  for (let n = 0; n <= queue; n++) utimesSync(join(root, n % 2 ? "a" : "b"), n, n);
  write(root, { "quiet/c": "lost event", "quiet/new/d": "" });
  expect(await step()).toBe(2);
  write(root, { "quiet/new/d": "watched again" });
  expect(await step()).toBe(1);
});

test("at the limit on watches, every capture scans", async () => {
  const { root, step } = await startRun(folder({ a: "" }));
  faults.watchLimit = true;
  write(root, { "new/b": "1" });
  await step().finally(() => Object.assign(faults, { watchLimit: false }));
  write(root, { "new/b": "2", a: "2" });
  expect(await step()).toBe(2);
});

test("a background writer never tears a checkpoint", async () => {
  const { session, root, step } = await startRun(folder({ log: "" }));
  const script = `while [ ! -e stop ]; do n=$((n+1)); echo $n >> log; head -c 1500000 /dev/zero > big;
    mkdir -p d/e; echo $n > d/e/f; rm -rf moved; mv d moved; echo $n > d; rm d; echo; done`;
  const writer = spawn("sh", ["-c", script], { cwd: root });
  const ended = once(writer, "close");
  try {
    for (let n = 0; n < 25; n++) {
      await once(writer.stdout, "data");
      await step();
    }
  } finally {
    write(root, { stop: "" });
    await ended;
  }
  await step();
  expect(listing(await session.replay())).toEqual(listing(root));
});

test("the last capture finds a write through a hard link, which no watcher sees", async () => {
  const { workspace, volume, root, step } = await startRun(folder({ a: "1" }));
  linkSync(join(root, "a"), join(volume.home, "alias"));
  await step();
  appendFileSync(join(volume.home, "alias"), "2");
  expect((await workspace.finish()).changedFiles).toEqual(["a"]);
});

test("ignored, generated and special files stay out, and files of the base stay in", async () => {
  const user = folder({ ".gitignore": ".env\nbuild/\n", ".env": "1", "build/kept": "1", "vendor/node_modules/x": "1" });
  const { workspace, root } = await startRun(user, [".env", "build/kept", "vendor/node_modules"]);
  const changed = [".env", "build/kept", "vendor/node_modules/y"];
  const left = ["build/new", "node_modules/a/b", "src/__pycache__/c", ".venv/d", "sub/.git/config", "sub/.env"];
  write(root, Object.fromEntries([...changed, ...left].map((path) => [path, "2"])));
  sh(root, "mkfifo pipe sub/.gitignore");
  expect((await workspace.finish()).changedFiles).toEqual(changed);
});

test("a symlink to outside is captured as a link, and never followed", async () => {
  const outside = folder({ secret: "outside bytes", file: "outside bytes", rules: "*\n" });
  const { session, workspace, volume, root, step } = await startRun(folder({ "dir/file": "inside", a: "inside" }));
  sh(root, `rm -r dir a; ln -s ${outside} dir; ln -s ${outside}/secret a; ln -s ${outside}/rules .gitignore`);
  const state = { snapshot: null, checkpoints: [] };
  await step();
  const { changedFiles, artifacts } = await workspace.finish();
  expect(changedFiles).toEqual([".gitignore", "a", "dir", "dir/file"]);
  expect(readFileSync(await session.fetch(artifacts[0]!), "utf8")).not.toContain("outside bytes");

  const before = listing(outside);
  await session.open(volume, { state });
  expect([namesOf(root), listing(outside)]).toEqual([[], before]);
});

test("hooks, filters and fsmonitor in the workspace's .git neither run nor alter the patch or the commits", async () => {
  const user = folder({ a: "one\n" });
  const head = commitAll(user);
  const { session, workspace, volume, root } = await startRun(user);
  write(root, { a: "two\n", b: "new\n", ".gitattributes": "* filter=x diff=x\n" });
  git(root, "commit", "-qam", "By the model");
  const tip = git(root, "rev-parse", "HEAD");
  git(root, "pack-refs", "--all");
  const program = join(volume.home, "planted");
  const settings = `[core]\nfsmonitor=${program}\n[filter "x"]\nclean=${program}\n[diff "x"]\ntextconv=${program}\n[diff]\nnoprefix=true\nexternal=${program}\n`;
  write(volume.home, { planted: `#!/bin/sh\ntouch ${volume.home}/ran\n`, ".gitconfig": settings });
  write(root, { ".git/config": settings, ".git/info/exclude": "b\n", ".git/index": "junk" });
  sh(
    root,
    `chmod +x ${program}; for hook in reference-transaction post-index-change; do cp ${program} .git/hooks/$hook; done`,
  );

  const { artifacts } = await workspace.finish();
  expect(artifacts.map(({ name }) => name)).toEqual(["changes-1.patch", "commits-1.bundle"]);
  expect(namesOf(volume.home)).toEqual([".gitconfig", "planted"]);
  git(user, "apply", await session.fetch(artifacts[0]!));
  expect(listing(user)).toEqual(listing(root));
  const bundle = await session.fetch(artifacts[1]!);
  expect(git(user, "bundle", "verify", bundle)).toContain(`requires this ref:\n${head}`);
  git(user, "fetch", bundle, "agent:agent");
  expect(git(user, "rev-parse", "agent")).toBe(tip);
});

test.each([
  ["deletes .git", "rm -rf .git"],
  ["starts history anew", "git checkout -q --orphan other; git commit -qm Other"],
  ["loses a commit's objects", "git commit -qam Two; rm -rf .git/objects/??"],
  ["deletes the toolbox's records", "rm -rf ../state/*"],
])("the patch survives a model that %s", async (_what, script) => {
  const user = folder({ a: "one\n", c: "one\n" });
  commitAll(user);
  const { session, workspace, root, step } = await startRun(user);
  write(root, { a: "two\n" });
  await step();
  sh(root, `${script}; mv c d`);
  const { changedFiles, artifacts } = await workspace.finish();
  expect([changedFiles, artifacts.length]).toEqual([["a", "c", "d"], 1]);
  const patch = await session.fetch(artifacts[0]!);
  expect(readFileSync(patch, "utf8")).toContain("rename from c\nrename to d");
  git(user, "apply", patch);
  expect(listing(user)).toEqual(listing(root));
});

test("the patch applies when a symlink moves away and a folder takes its place", async () => {
  const user = folder();
  sh(user, "ln -s target link");
  const { session, workspace, root } = await startRun(user);
  sh(root, "mv link moved; mkdir link; echo 1 > link/file");
  git(user, "apply", await session.fetch((await workspace.finish()).artifacts[0]!));
  expect(listing(user)).toEqual(listing(root));
});

test("a change that was undone leaves an empty patch", async () => {
  const { workspace, root, step } = await startRun(folder({ a: "1" }));
  write(root, { a: "2", b: "2" });
  await step();
  write(root, { a: "1" });
  rmSync(join(root, "b"));
  expect(await workspace.finish()).toMatchObject({ changedFiles: [], artifacts: [{ kind: "patch", size: 0 }] });
});

test.each([false, true])("a changeset that never arrived is sent again (toolbox replaced: %s)", async (replaced) => {
  const { session, volume, root, step } = await startRun(folder({ a: "1", b: "1" }));
  write(root, { a: "2" });
  await step();
  write(root, { a: "3" });
  rmSync(join(root, "b"));
  const { call } = volume.sandbox;
  volume.sandbox.call = async (name, input, result) => {
    volume.sandbox.call = call;
    await call(name, input, result, { download: new Writable({ write: (_chunk, _encoding, done) => done() }) });
    if (replaced) await volume.replaceToolbox();
    throw new Error("The pipe closed.");
  };
  volume.takeCalls();
  expect(await step()).toBe(2);
  expect(volume.takeCalls()).toEqual(["captureChanges", "captureChanges"]);
  expect(listing(await session.replay())).toEqual(listing(root));
});

test("bytes that are not a changeset are never stored", async () => {
  const { session, volume, step } = await startRun(null);
  volume.sandbox.call = async (_name, _input, _result, options) => {
    await new Promise<void>((resolve) => options!.download!.end("these bytes are not a changeset", resolve));
    return null as any;
  };
  await expect(step()).rejects.toThrow("A checkpoint is damaged");
  expect(session.events).toEqual([]);
});

test("storing goes on behind, in order, up to a backlog, and its failure fails later calls", async () => {
  const session = await startSession(null);
  const volume = localVolume();
  let release = () => {};
  const gate = new Promise<void>((resolve) => {
    release = resolve;
  });
  let saves = 0;
  const workspace = await session.open(volume, {
    async saveArtifact(name, kind) {
      await gate;
      if (++saves === 33) throw new Error("The store is full.");
      return { name, kind, size: 1, sha256: "" };
    },
  });
  const ids = Array.from({ length: 32 }, (_, n) => `${n}`);
  for (const id of ids) {
    write(volume.workspace, { a: id });
    await workspace.capture(id);
  }
  write(volume.workspace, { a: "last" });
  volume.takeCalls();
  const waiting = workspace.capture("last");
  await new Promise(setImmediate);
  expect([session.events, volume.takeCalls()]).toEqual([[], []]);
  release();
  await waiting;
  await expect(workspace.stored()).rejects.toThrow("The store is full.");
  await expect(workspace.capture("later")).rejects.toThrow("The store is full.");
  expect(session.events.map((event: any) => event.call_id)).toEqual(ids);
});

test("a file over the limit is refused by name, before it is read", async () => {
  const { root, step } = await startRun(null);
  sh(root, "truncate -s 100G sparse.img");
  await expect(step()).rejects.toThrow(/more than 2 GiB.*sparse\.img.*\.gitignore/);
});
