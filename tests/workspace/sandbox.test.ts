import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { bash } from "../../runner/tools/shell/bash.ts";
import { importBusybox } from "../images/fixtures.ts";
import { available } from "../support/programs.ts";
import { openIn, resourcesOf, type TestSandboxOptions, testSandboxes } from "../support/sandbox.ts";
import { commitAll, git, listing, write } from "./files.ts";
import { folder, startSession, useRig } from "./rig.ts";

useRig();

let engine: ReturnType<typeof testSandboxes>;
beforeAll(() => {
  engine = testSandboxes();
});
afterAll(() => engine.dispose());

async function open(options: TestSandboxOptions = {}) {
  const opened = await openIn(engine.sandboxes, options);
  onTestFinished(() => opened.sandbox.release());
  return opened;
}

function project() {
  const user = folder({ "src/a": "one\n", b: "one\n" });
  commitAll(user);
  return user;
}

test.skipIf(!available("busybox"))("in BusyBox, the patch and the commits come back", async () => {
  const user = project();
  write(user, { b: "uncommitted\n" });
  const session = await startSession(user);
  const box = await open({ image: await importBusybox(await connectEngine()) });
  const workspace = await session.open(box);
  expect(await box.sh("git status --porcelain")).toContain(" M b");
  await box.sh("echo two > src/a; git commit -qam Two; busybox head -c 5000000 /dev/urandom > noise");
  await workspace.capture("call");
  const { changedFiles, artifacts } = await workspace.finish();
  expect(changedFiles).toEqual(["noise", "src/a"]);
  git(user, "apply", await session.fetch(artifacts[0]!));
  expect(listing(user).noise).toBe(`file ${(await box.sh("busybox sha1sum noise")).slice(0, 40)}`);
  git(user, "fetch", await session.fetch(artifacts[1]!), "agent:agent");
  expect(git(user, "log", "--format=%s", "agent")).toBe("Two\nStart\n");
});

test("a toolbox killed between captures loses no change and repeats none", async () => {
  const session = await startSession(project());
  const box = await open();
  const workspace = await session.open(box);
  await box.sh("echo two > b");
  await workspace.capture("first");
  await box.sh("rm src/a; echo new > c");
  const [container] = (await resourcesOf(engine.home)).containers;
  await (await connectEngine()).getContainer(container!).kill();
  await workspace.capture("second");
  await workspace.stored();
  expect(session.events).toMatchObject([{ files: 1 }, { files: 2 }]);
  expect(listing(await session.replay())).toEqual(listing(folder({ b: "two\n", c: "new\n" })));
});

test("unreadable files are not taken for deleted, and locked folders do not stop the next session", async () => {
  const user = project();
  const request = { volumeKey: randomUUID(), files: { "/sandbox/home/.config/given": "kept" } };
  const box = await open(request);
  const session = await startSession(user);
  const workspace = await session.open(box);
  await box.sh("echo two > b; echo two > src/a; chmod 0 b src");
  await workspace.capture("locked");
  await box.sh("chmod u+rwx b src");
  await workspace.capture("unlocked");
  await box.sh("mkdir -p ~/go/mod locked; touch ~/go/mod/x locked/x; chmod 0 b src locked; chmod -R a-w ~/go");
  expect((await workspace.finish()).changedFiles).toEqual(["b", "src/a"]);
  expect(session.events).toMatchObject([{ files: 0 }, { files: 2 }, { files: 0 }]);
  await box.sh("touch ../state/left");
  await box.sandbox.release();

  const next = await open(request);
  await (await startSession(user)).open(next, { openedWith: Object.keys(request.files) });
  const seen = await next.sh("git status --porcelain --ignored; cat b; find ~ -type f; find /sandbox -name left");
  expect(seen.trim()).toBe("one\n/sandbox/home/.config/given");
});

test("the last capture finds a write through a live memory map", async () => {
  const user = folder({ mapped: "aaaa" });
  const session = await startSession(user);
  const box = await open();
  const workspace = await session.open(box);
  const writer = `import mmap, os
m = mmap.mmap(os.open("mapped", os.O_RDWR), 0)
for at in (0, 1):
    open("/tmp/go%d" % at).read(); m[at] = 98; open("/tmp/done%d" % at, "w").close()`;
  await box.sh("cd /tmp; mkfifo go0 go1 done0 done1");
  await box.run(bash, { command: `python3 -c '${writer}'`, background: true });
  await box.sh(": > /tmp/go0; cat /tmp/done0; touch mapped");
  await workspace.capture("call");
  await box.sh(": > /tmp/go1; cat /tmp/done1");
  git(user, "apply", await session.fetch((await workspace.finish()).artifacts[0]!));
  expect(readFileSync(join(user, "mapped"), "utf8")).toBe("bbaa");
});
