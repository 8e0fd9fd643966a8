import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { GitHub } from "../../control-plane/github/client.ts";
import { markerOf } from "../../control-plane/github/comments.ts";
import { isOwnCommit } from "../../control-plane/github/commits.ts";
import { deliver } from "../../control-plane/github/deliver.ts";
import type { Offer } from "../../control-plane/github/offer.ts";
import { diffArguments } from "../../runner/toolbox/workspace/patch.ts";
import { git, writeFiles } from "../support/agent.ts";
import { Operation } from "../support/github/description.ts";
import type { HostedRepository } from "../support/github/repository.ts";
import { refuse } from "../support/github/route.ts";
import { GitHubStandIn } from "../support/github/server.ts";

const site = new GitHubStandIn();
const clientWith = (token: string) => new GitHub({ api: site.api, token: () => token });
let github: GitHub;
beforeAll(async () => {
  await site.start();
  github = clientWith(site.token());
});
afterAll(() => site.close());

const REPO = "/repos/{owner}/{repo}";

/** An offer of what these files, or this script, do to the clone. `tree` is git's own id for the result. */
function offerOf(
  repository: HostedRepository,
  change: Record<string, string | Buffer> | string,
  more: Partial<Offer> = {},
) {
  const { work } = repository;
  if (typeof change === "string") execFileSync("sh", ["-ec", change], { cwd: work });
  else writeFiles(work, change);
  git(work, "add", "-A");
  const [tree, base] = [git(work, "write-tree").trim(), git(work, "rev-parse", "HEAD").trim()];
  const patch = execFileSync("git", [...diffArguments([]), base, tree], { cwd: work });
  git(work, "reset", "-q", "--hard");
  const words = { key: "npm test", title: "Fix npm test", body: "It passes now.", download: "Run agent diff." };
  const way = { branch: "main", verified: true, as: "pull_request", drafts: false } as const;
  return { repository: repository.name, base, patch, tree, ...words, ...way, ...more };
}

const start = () => site.create({ "a.txt": "one\n" });
const noise = (bytes: number) => createHash("shake256", { outputLength: bytes }).update("noise").digest();

function withPull() {
  const repository = start();
  repository.push("feature", { "b.txt": "new\n" });
  const { number } = repository.addPull({ head: "feature", base: "main" });
  return {
    repository,
    offer: offerOf(repository, { "a.txt": "two\n" }, { as: "commit", branch: "feature", thread: number }),
  };
}

describe("a pull request", () => {
  test("holds exactly the patch on its base, whatever kind of file changed", async () => {
    const long = Array.from({ length: 40 }, (_, line) => `line ${line}\n`).join("");
    const repository = site.create({
      "big.bin": noise(200_000),
      "crlf.txt": "\uFEFFa\r\nb\r\n",
      "latin.txt": Buffer.from("caf\xe9\n", "latin1"),
      "run.sh": "true\n",
      "old name.txt": long,
      "moved.txt": "only moved\n",
      "deep/er/gone.txt": "gone\n",
      "folder/inner": "1\n",
      file: "2\n",
      relinked: "3\n",
      "lib.js": "4\n",
      "lib/kept.js": "5\n",
    });
    const offer = offerOf(
      repository,
      `printf 'x' | dd of=big.bin bs=1 seek=100000 conv=notrunc 2>/dev/null; printf '\\211PNG\\0\\1' > new.png
       printf 'c\\r\\n' >> crlf.txt; printf 'no end' >> latin.txt; chmod +x run.sh; : > empty
       mv 'old name.txt' 'né "w".txt'; echo more >> 'né "w".txt'; mv moved.txt lib/moved.txt; rm -r deep folder file relinked
       echo was a folder > folder; mkdir file; echo was a file > file/inner; ln -s run.sh relinked; ln -s ../x lib/link`,
    );
    expect(offer.patch.toString()).toMatch(/^delta \d+$/m);
    const delivery = await deliver(github, offer);
    expect(delivery).toMatchObject({ as: "pull_request", number: 1, url: `${repository.url}/pull/1`, note: undefined });
    expect(repository.git("show", "-s", "--format=%T %P", repository.pulls[0].head)).toBe(
      `${offer.tree} ${offer.base}`,
    );
    expect(await isOwnCommit(github, repository.name, delivery.commit!)).toBe(true);
    expect(await isOwnCommit(github, repository.name, offer.base)).toBe(false);
  });

  test("is updated by a rerun, which notes a moved base and does not undo newer work", async () => {
    const repository = start();
    const first = offerOf(repository, { "a.txt": "two\n" });
    const opened = await deliver(github, first);
    expect(await deliver(github, first)).toEqual(opened);

    repository.push("main", { "b.txt": "later\n" });
    const second = offerOf(repository, { "a.txt": "three\n" });
    const newest = repository.push("main", { "c.txt": "latest\n" });
    expect((await deliver(github, second)).number).toBe(1);
    expect(repository.pulls).toMatchObject([{ body: expect.stringContaining(`moved on to ${newest}`) }]);
    expect(await deliver(github, first)).toMatchObject({
      as: "comment",
      note: expect.stringContaining("newer commit"),
    });
    expect(repository.git("show", "-s", "--format=%T %P", opened.branch!)).toBe(`${second.tree} ${second.base}`);
  });

  test.each(["git/trees", "git/commits", "git/refs", "pulls"])(
    "is made once if the reply to %s is lost",
    async (path) => {
      const repository = start();
      const offer = offerOf(repository, { "a.txt": "two\n" });
      site.intercept(`POST ${REPO}/${path}`, (_, proceed) => proceed().then(() => "drop"));
      await deliver(github, offer).catch((error) => expect(error.kind).toBe("unavailable"));
      expect((await deliver(github, offer)).as).toBe("pull_request");
      expect([repository.pulls.length, repository.comments.length]).toEqual([1, 0]);
    },
  );

  test("keeps a push that lands while a rerun is being delivered", async () => {
    const repository = start();
    const [first, second] = ["two\n", "three\n"].map((text) => offerOf(repository, { "a.txt": text }));
    const { branch } = await deliver(github, first);
    let theirs = "";
    site.intercept(`POST ${REPO}/git/commits`, (_, proceed) => {
      repository.checkout(branch!);
      theirs = repository.push(branch!, { "b.txt": "mine\n" });
      return proceed();
    });
    expect(await deliver(github, second)).toMatchObject({ as: "comment", note: expect.stringContaining("has pushed") });
    expect(repository.tip(branch!)).toBe(theirs);
  });

  test("that somebody amended is left alone, and one that was closed is not opened again", async () => {
    const repository = start();
    const [first, second] = ["two\n", "three\n"].map((text) => offerOf(repository, { "a.txt": text }));
    const { branch } = await deliver(github, first);
    const theirs = repository.push(
      branch!,
      { "a.txt": "mine\n" },
      repository.git("show", "-s", "--format=%B", branch!),
    );
    expect((await deliver(github, second)).url).toContain("/pull/1#issuecomment");
    expect(repository.tip(branch!)).toBe(theirs);

    repository.pulls[0].state = "closed";
    expect(await deliver(github, first)).toMatchObject({ number: 1, note: expect.stringContaining("already closed") });
    expect(repository.pulls).toHaveLength(1);
  });

  test("is not opened from a commit that a force push dropped", async () => {
    const repository = start();
    const kept = repository.tip("main")!;
    repository.push("main", { "secret.txt": "oops\n" });
    const offer = offerOf(repository, { "a.txt": "two\n" });
    repository.git("update-ref", "refs/heads/main", kept);
    expect((await deliver(github, offer)).note).toContain("no longer holds");
    expect(repository.git("branch", "--format=%(refname:short)")).toBe("main");
  });

  test("is not opened if GitHub builds another tree, the base differs, or a workflow may not change", async () => {
    const repository = start();
    const offer = offerOf(repository, { "a.txt": "two\r\n" });
    site.intercept(`POST ${REPO}/git/trees`, ({ body }, proceed) => {
      body.tree[0].content = "two\n";
      return proceed();
    });
    expect((await deliver(github, offer)).note).toContain(`where the patch gives ${offer.tree}`);
    const base = repository.push("main", { "a.txt": "other\n" });
    expect((await deliver(github, { ...offer, base })).note).toContain('"a.txt" differs in the base commit');
    const workflow = offerOf(repository, { ".github/workflows/ci.yml": "on: push\n" });
    expect((await deliver(github, workflow)).note).toContain("`workflows` permission");
    expect(repository.pulls).toEqual([]);
  });

  test.each([
    ["art/new.psd", "comment"],
    ["data/deep/new.csv", "comment"],
    ["data/small.psd", "pull_request"],
    ["new.csv", "pull_request"],
  ])("with the new file %s, where LFS keeps some, is a %s", async (path, as) => {
    const repository = site.create({
      ".gitattributes": "# Large files\r\n*.psd filter=lfs diff=lfs -text\r\n",
      "data/.gitattributes": "*.csv filter=lfs\nsmall.* -filter\n",
    });
    expect((await deliver(github, offerOf(repository, { [path]: "new\n" }))).as).toBe(as);
  });
});

describe("a commit", () => {
  test("lands on the pull request's branch once, even after others have built on it", async () => {
    const { repository, offer } = withPull();
    const delivery = await deliver(github, offer);
    expect(repository.git("show", "-s", "--format=%H %T %P", "feature")).toBe(
      `${delivery.commit} ${offer.tree} ${offer.base}`,
    );
    repository.checkout("feature");
    const later = repository.push("feature");
    expect(await deliver(github, offer)).toEqual(delivery);
    expect([repository.tip("feature"), repository.comments.length]).toEqual([later, 1]);
  });

  test.each(["before", "during"])("becomes a comment if the branch moves %s the delivery", async (when) => {
    const { repository, offer } = withPull();
    const move = () => repository.push("feature", { "b.txt": "moved\n" });
    if (when === "before") move();
    else site.intercept(`PATCH ${REPO}/git/refs/{ref}`, (_, proceed) => move() && (proceed() as any));
    expect((await deliver(github, offer)).as).toBe("comment");
    expect(repository.git("show", "feature:a.txt", "feature:b.txt")).toBe("one\nmoved");
  });

  test("never goes straight to the default branch", async () => {
    const repository = start();
    const offer = offerOf(repository, { "a.txt": "two\n" }, { as: "commit" });
    expect([(await deliver(github, offer)).as, repository.tip("main")]).toEqual(["pull_request", offer.base]);
  });
});

describe("unverified work", () => {
  test("is a comment whose patch applies, found again on a later page and never in somebody else's", async () => {
    const { repository, offer: verified } = withPull();
    const offer = { ...verified, ...offerOf(repository, { "a.txt": "```\n@team\n" }), thread: 1, verified: false };
    const user = { login: "passer-by", type: "User" } as const;
    for (let id = 1; id <= 120; id++) repository.comments.push({ id, on: "1", body: markerOf(offer.key), user });
    await deliver(github, offer);
    expect((await deliver(github, { ...offer, body: "Again." })).url).toMatch(/issuecomment-121$/);
    expect(repository.comments).toHaveLength(121);
    const input = /Again.*\n````diff\n(.*)````/s.exec(repository.comments[120].body)![1];
    execFileSync("git", ["apply", "--index"], { cwd: repository.work, input });
    expect(git(repository.work, "write-tree").trim()).toBe(offer.tree);
  });

  test("is a labelled draft if the repository opts in, and never replaces what is ready for review", async () => {
    const repository = start();
    const offer = offerOf(repository, { "a.txt": "two\n" }, { verified: false, drafts: true, as: "commit" });
    expect((await deliver(github, offer)).as).toBe("draft");
    expect(repository.pulls).toMatchObject([{ draft: true, labels: ["drydock: unverified"] }]);
    const { branch, commit } = await deliver(github, offerOf(repository, { "a.txt": "three\n" }));
    expect(repository.pulls).toMatchObject([{ labels: [] }]);
    repository.pulls[0].draft = false;
    expect([(await deliver(github, offer)).as, repository.tip(branch!)]).toEqual(["comment", commit]);
  });

  test("that is too long for a comment says where the patch is, under a user's token too", async () => {
    const repository = start();
    const offer = offerOf(repository, { "a.txt": "line\n".repeat(20_000) }, { verified: false });
    const user = clientWith(site.token({ account: { login: "developer", type: "User" } }));
    for (const _ of [1, 2]) await deliver(user, offer);
    expect(repository.comments).toMatchObject([{ on: offer.base, body: expect.stringMatching(/Run agent diff.$/) }]);
  });
});

describe("the client", () => {
  const ask = (client = github) => client.request(`GET ${REPO}`, site.repositories[0].name);
  beforeAll(() => void start());

  test("waits out a short rate limit and an outage, with a fresh token each time", async () => {
    site.intercept(`GET ${REPO}`, () => ({ ...refuse(403, "secondary rate limit"), headers: { "retry-after": "0" } }));
    site.intercept(`GET ${REPO}`, () => refuse(502, "Bad Gateway"));
    expect((await ask(new GitHub({ api: `${site.api}/`, token: () => site.token() }))).data.default_branch).toBe(
      "main",
    );
    expect(new Set(site.calls.slice(-3).map(({ token }) => token)).size).toBe(3);
  });

  test("hands back a long wait", async () => {
    const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(Math.floor(Date.now() / 1000) + 3000) };
    site.intercept(`GET ${REPO}`, () => ({ ...refuse(403, "API rate limit exceeded"), headers }));
    await expect(ask()).rejects.toMatchObject({ kind: "rate_limited", retryAfterSeconds: expect.closeTo(3000, -2) });
  });

  test.each([
    [{ code: "abuse" }, "rate_limited"],
    [{ code: "unprocessable", message: "was submitted too quickly" }, "rate_limited"],
    [{ code: "invalid" }, "conflict"],
  ])("takes the failed validation %j for %s", async (error, kind) => {
    site.intercept(`POST ${REPO}/pulls`, () => ({
      status: 422,
      body: { message: "Validation Failed", errors: [error] },
    }));
    const hasty = new GitHub({ api: site.api, token: () => site.token(), patienceSeconds: 0 });
    const opening = hasty.request(`POST ${REPO}/pulls`, { ...site.repositories[0].name, head: "fix", base: "main" });
    await expect(opening.finally(hasty.close)).rejects.toMatchObject({ kind });
  });

  test("names the permission that a token lacks", async () => {
    const reader = clientWith(site.token({ permissions: { contents: "read", pull_requests: "read" } }));
    await expect(deliver(reader, withPull().offer)).rejects.toThrow("the permission pull_requests=write");
  });
});

test("the stand-in notices what departs from GitHub's description", () => {
  const operation = new Operation(`POST ${REPO}/pulls`);
  const params = { owner: "a", repo: "b" };
  expect(operation.requestFaults(params, { head: "x" })).toEqual([expect.stringContaining("'base'")]);
  expect(operation.requestFaults(params, { head: "x", base: "y", drafts: true })).toEqual(["/drafts is unknown"]);
  expect(operation.reply(201, { number: "1" }).faults).toEqual([expect.stringContaining("number must be integer")]);
  expect(operation.reply(200, {}).faults).toEqual(["it never answers 200"]);
});
