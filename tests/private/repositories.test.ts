import { randomBytes } from "node:crypto";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { git, writeFiles } from "../support/agent.ts";
import { available } from "../support/programs.ts";
import { DEV, LEAD, OUTSIDER, searchFor, startCompany } from "./company.ts";
import { ADDRESS, filesHolding, GitHost, LFS_RULE, pointerTo, sha256 } from "./git-host.ts";
import { newKey, startSsh } from "./ssh-host.ts";

const hasSsh = available("sshd");
const weights = randomBytes(300_000);
let host: GitHost;
let ssh: Awaited<ReturnType<typeof startSsh>>;
let company: Awaited<ReturnType<typeof startCompany>>;
let app: ReturnType<GitHost["create"]>;

async function bind(url: string, input: string, ...flags: string[]) {
  const { code, stderr } = await company.as(LEAD, ["repos", "add", url, ...flags], { input });
  expect(code, stderr).toBe(0);
}

function expectKeptNowhere(secret: string, ...runs: { stdout: string; stderr: string }[]) {
  const { runners, server } = company.cluster;
  for (const form of [secret, btoa(`x-access-token:${secret}`)]) {
    expect(filesHolding(form, runners.root, server.root)).toEqual([]);
    expect(company.logs() + runs.map(({ stdout, stderr }) => stdout + stderr)).not.toContain(form);
  }
}

beforeAll(async () => {
  host = await new GitHost().start();
  if (hasSsh) ssh = await startSsh(host);
  company = await startCompany({ allow: [{ host: ADDRESS, ports: [host.port, ssh?.port ?? host.port] }] });
  const deep = host.create("corp/deep", { ".gitattributes": LFS_RULE, "deep.bin": host.large("deep content\n") });
  const lib = host.create(
    "corp/lib",
    { "lib.txt": "library\n" },
    { deep: [`git@${ADDRESS}:corp/deep.git`, deep.head] },
  );
  const files = { ".gitattributes": LFS_RULE, "model é.bin": host.large(weights), "a.txt": "a\n", "old.txt": "old\n" };
  app = host.create("corp/app", files, { "vendor/lib": ["../lib.git", lib.head] });
  await bind(`${host.url}/corp`, host.token, "--prefix");
  await bind(app.url, host.token, "--write");
}, 120_000);
afterAll(async () => {
  await company.close();
  ssh?.close();
  host.close();
});

test("a member gets a private repository with nested submodules and LFS files, and no credential", async () => {
  const command = `sha256sum model*; cat vendor/lib/lib.txt vendor/lib/deep/deep.bin; git status --porcelain
    echo b >a.txt; git stash -q; git reset -q --hard; git commit -q --allow-empty -m Mine; git log -1 --format='%an <%ae>'
    wc -c <model*; ${searchFor(`x-access-token:${host.token}`)}`;
  const run = await company.exec(DEV, command, ["--repo", app.url]);
  expect(run.output?.trim().split("\n"), run.stderr).toEqual([
    `${sha256(weights)}  model é.bin`,
    "library",
    "deep content",
    `dev <${DEV}>`,
    "300000",
    "searched",
  ]);
  expect(run.result.changed_files).toEqual([]);
  expectKeptNowhere(host.token, run, await company.as(LEAD, ["audit", "--json"]));

  host.requests.length = 0;
  expect((await company.exec(DEV, "cat vendor/lib/deep/*", ["--repo", app.url])).output).toContain("deep content");
  expect(host.requests.filter(({ path }) => !/^\/corp\/app.git\/(info\/refs|git-upload)/.test(path))).toEqual([]);
}, 120_000);

test("the result of a repository's session is pulled into a clone, with its commits", async () => {
  const { url, path } = host.create("corp/pulled", { "a.txt": "one\ntwo\nthree\nfour\n" });
  const command = "sed -i s/one/first/ a.txt; git commit -qam Reword; echo new >b.txt";
  const { session_id } = (await company.exec(DEV, command, ["--repo", url])).result;
  const cwd = join(company.cluster.user.root, "clone");
  git(host.root, "clone", "-q", path, cwd);
  writeFiles(cwd, { "a.txt": "one\ntwo\nthree\nlast\n" });
  expect(await company.as(DEV, ["pull", session_id], { cwd })).toMatchObject({ code: 0 });
  const texts = ["a.txt", "b.txt"].map((name) => readFileSync(join(cwd, name), "utf8"));
  expect(texts).toEqual(["first\ntwo\nthree\nlast\n", "new\n"]);
  expect(git(cwd, "log", "-1", "--format=%s", `agent/${session_id}`)).toBe("Reword\n");
}, 120_000);

test("a member of another project is refused, by any spelling and through a submodule", async () => {
  host.requests.length = 0;
  const refused = await company.exec(OUTSIDER, "ls", ["--repo", app.url]);
  expect([refused.events, refused.stderr]).toEqual([[], expect.stringContaining("is not bound to project other")]);
  expect(host.requests).toEqual([]);

  const lure = host.create("public/lure", {}, { app: [app.url, app.head] });
  expect((await company.exec(OUTSIDER, "ls", ["--repo", lure.url])).stderr).toMatch(/submodule "app".*not bound/);
  // A repository that is not bound gets none of the project's credentials, nor what they fetched before.
  expect((await company.exec(DEV, "ls", ["--repo", lure.url])).stderr).toMatch(/submodule "app".*prompts disabled/);
  expect(host.requests.filter(({ password }) => password)).toEqual([]);
});

test("only a project's admin binds, and a mirror is of no use once the binding is gone", async () => {
  const { url, head } = host.create("solo/tool", { "tool.txt": "tool\n" });
  expect((await company.as(DEV, ["repos", "add", url], { input: host.token })).stderr).toContain("admin role");
  await bind(url, host.token);
  expect((await company.as(DEV, ["repos", "list"])).stdout).toMatch(/solo\/tool.git +token +read +lead@/);
  expect((await company.exec(DEV, "cat tool.txt", ["--repo", url])).output).toContain("tool");
  expect((await company.exec(DEV, "ls", ["--repo", url, "--push", "mine"])).stderr).toContain("may not push");
  expect((await company.as(LEAD, ["repos", "rm", url.replace(".git", "")])).code).toBe(0);
  for (const user of [DEV, OUTSIDER]) {
    expect((await company.exec(user, "ls", ["--repo", url, "--ref", head])).stderr).toContain("prompts disabled");
  }
});

describe("a push", () => {
  const push = (branch: string, command = "echo b >a.txt") =>
    company.exec(DEV, command, ["--repo", app.url, "--push", branch]);

  test("is one commit by the person who asked, with LFS files as pointers and nothing of the sandbox's .git", async () => {
    const command = `printf 'b\\r\\n' >a.txt; rm old.txt; mkdir old.txt; ln -s ../a.txt old.txt/link; echo run >run.sh
      chmod +x run.sh; printf fresh >new.bin; git config core.fsmonitor false; git tag stray`;
    const { result, stderr } = await push("agent/fix", command);
    expect(result.pushed, stderr).toEqual({ branch: "agent/fix", commit: app.git("rev-parse", "agent/fix") });
    expect(app.git("log", "-1", "--format=%P|%an <%ae>|%ce|%B", "agent/fix")).toBe(
      `${app.head}|dev <${DEV}>|${DEV}|Do the task\n\nDrydock-Session: ${result.session_id}`,
    );
    expect(app.git("diff", "--summary", "main", "agent/fix").split(/\n +/)).toEqual([
      "create mode 100644 new.bin",
      "delete mode 100644 old.txt",
      "create mode 120000 old.txt/link",
      "create mode 100755 run.sh",
    ]);
    expect(app.git("diff", "--name-only", "--diff-filter=M", "main", "agent/fix")).toBe("a.txt");
    expect(app.git("cat-file", "-s", "agent/fix:a.txt")).toBe("3");
    expect(app.git("show", "agent/fix:new.bin")).toBe(pointerTo("fresh").trim());
    expect(`${host.objects.get(sha256("fresh"))}`).toBe("fresh");
    expect(app.git("for-each-ref", "--format=%(refname)")).toBe("refs/heads/agent/fix\nrefs/heads/main");
    app.git("fsck", "--strict");
  });

  test("moves no branch, and leaves out nothing in silence", async () => {
    app.git("branch", "taken");
    const before = app.git("for-each-ref");
    expect((await push("main")).result.error).toContain("it is the default branch");
    expect((await push("taken")).result.error).toContain("it exists already");
    expect((await push("inner", "echo x >vendor/lib/lib.txt")).result.error).toContain('submodule "vendor/lib"');
    expect((await push("short", "mkdir GIT~1; echo x >GIT~1/config")).result.error).toContain("GIT~1/config");
    expect(await push("idle", "true")).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("Nothing was pushed"),
    });
    expect(app.git("for-each-ref")).toBe(before);
  });

  test("that the host refuses gives its reason, less the token, and the patch is there", async () => {
    writeFiles(app.path, {
      "hooks/update": '#!/bin/sh\n[ $1 != refs/heads/locked ] || { echo "Locked for $PASSWORD"; exit 1; }',
    });
    chmodSync(join(app.path, "hooks/update"), 0o755);
    const run = await push("locked");
    expect(run).toMatchObject({ code: 1, result: { reason: "push_error" } });
    expect(run.result.error).toContain("Locked for [redacted:repository]");
    expect((await company.as(DEV, ["diff", run.result.session_id])).stdout).toContain("-a\n+b\n");
    expectKeptNowhere(host.token, run);
  });
});

test("an App's tokens are made when needed, for one repository, and write only for a push", async () => {
  const part = host.create("apps/part", { "part.txt": "part\n" });
  const site = host.create("apps/site", { "a.txt": "a\n" }, { part: ["../part.git", part.head] });
  const input = host.app.privateKey.export({ type: "pkcs1", format: "pem" }) as string;
  const add = (user: string, installation: string) =>
    company.as(
      user,
      [
        "repos",
        "add",
        `${host.url}/apps`,
        "--prefix",
        "--write",
        "--project",
        "web",
        "--app",
        "7",
        "--installation",
        installation,
      ],
      { input },
    );
  expect((await add(LEAD, "42")).stderr).toContain("Ask a server admin");
  await add("admin", "41");
  expect((await company.exec(DEV, "ls", ["--repo", site.url])).stderr).toContain("404 Not Found");
  await add("admin", "42");
  const run = await company.exec(DEV, "cp part/part.txt .", ["--repo", site.url, "--push", "copy"]);
  expect(site.git("show", "copy:part.txt")).toBe("part");
  expect([...host.appTokens.values()].map(({ repositories, permissions }) => [repositories, permissions])).toEqual([
    [["site"], { contents: "read" }],
    [["part"], { contents: "read" }],
    [["site"], { contents: "write" }],
  ]);
  for (const secret of [...host.appTokens.keys(), input.split("\n")[2]]) expectKeptNowhere(secret, run);
});

test.skipIf(!hasSsh)("a deploy key fetches and pushes, LFS too, and only with the pinned host key", async () => {
  const part = host.create("keys/part", { "part.txt": "part\n" });
  const files = { ".gitattributes": LFS_RULE, "one.bin": host.large("over SSH\n") };
  // This sshd speaks git's older protocol, which does not give out a commit that is not a tip.
  const site = host.create("keys/site", files, { part: ["../part.git", part.git("rev-parse", "HEAD~")] });
  const url = `${ssh.url}/keys/site.git`;
  await bind(`${ssh.url}/keys`, ssh.deployKey, "--prefix", "--host-key", newKey(host.root, "impostor").public);
  expect((await company.exec(DEV, "ls", ["--repo", url])).stderr).toContain("Host key verification failed");

  await bind(`${ssh.url}/keys/`, ssh.deployKey, "--prefix", "--write", "--host-key", ssh.hostKey);
  const run = await company.exec(DEV, "cat one.bin part/part.txt | tee two.bin", ["--repo", url, "--push", "copy"]);
  expect([run.output, run.code], run.stderr).toEqual([expect.stringContaining("over SSH\npart"), 0]);
  expect(site.git("show", "copy:two.bin")).toBe(pointerTo("over SSH\npart\n").trim());
  expect(host.objects.has(sha256("over SSH\npart\n"))).toBe(true);
  expectKeptNowhere(ssh.deployKey.split("\n")[4], run);
  expect(readdirSync(company.cluster.runners.root)).toEqual(["agent"]);
});
