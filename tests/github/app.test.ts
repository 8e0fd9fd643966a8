import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Client } from "../../protocol/client.ts";
import { nodeTransport } from "../../protocol/transport.ts";
import { type Command, writeFiles } from "../support/agent.ts";
import { Cluster, TOKENS } from "../support/cluster.ts";
import { recordsOf } from "../support/github/check-routes.ts";
import { GitHubStandIn } from "../support/github/server.ts";
import { type ChatRequest, scriptedModel, type Turn } from "../support/model.ts";
import { bash } from "../support/scenario.ts";
import { testCa } from "../support/tls.ts";
import {
  ADDRESS,
  APP,
  bind,
  CONFIG,
  comment,
  commentWith,
  completedCheck,
  failedRun,
  install,
  mergeGroup,
  SECRET,
  send,
  sessionIn,
  startSite,
} from "./app-site.ts";

const REPO = "/repos/{owner}/{repo}";
const CHECK = `echo 1..1
if test "$(cat answer.txt)" = 42; then echo "ok 1 - the answer"; exit; fi
printf "not ok 1 - the answer\\n  ---\\n  location: '$PWD/check.sh:2:1'\\n  error: 'it is not 42'\\n  ...\\n"; exit 1
`;
const FILES = {
  "check.sh": CHECK,
  "answer.txt": "41\n",
  "AGENTS.md": "Rules of the base.\n",
  [CONFIG]: 'github:\r\n  jobs: { "test (*)": sh check.sh }\r\n  merge_check: sh check.sh\r\n',
};
const FIX = bash("echo 42 > answer.txt");

const site = new GitHubStandIn();
let cluster: Cluster;
let server: Command;
let admin: Client;
let model: Awaited<ReturnType<typeof scriptedModel>>;
let turns: Turn[] = [];

beforeAll(async () => {
  await startSite(site);
  model = await scriptedModel([0, 1, 2].map((turn) => () => turns[turn] ?? { text: "Done, @acme/everyone." }));
  cluster = new Cluster({ ...model.env, AGENT_GITHUB_WEBHOOK_SECRET: SECRET });
  writeFiles(cluster.server.root, { "ca.pem": testCa });
  const allow = [{ host: ADDRESS, ports: [Number(new URL(site.url).port)] }];
  cluster.server.configure({
    ca_file: join(cluster.server.root, "ca.pem"),
    policy: { egress: { presets: [], allow, credentials: [{ secret: "DEPLOY_KEY", host: ADDRESS }] } },
    server: { github_app: APP, lease_seconds: 4 },
  });
  server = await cluster.serve();
  admin = new Client({ transport: nodeTransport({ url: cluster.url }), token: () => TOKENS.AGENT_ADMIN_TOKEN });
  await Promise.all([cluster.addRunner(), install(admin, site)]);
  const secret = {
    project: "default",
    secret: "DEPLOY_KEY",
    body: { kind: "stored" as const, value: "the key that deploys" },
  };
  await admin.call("PUT /v1/projects/{project}/secrets/{secret}", secret);
});
afterAll(async () => {
  await Promise.all([cluster.close(), model.close()]);
  site.close();
});

const textOf = ({ messages }: ChatRequest) => JSON.stringify(messages);
const sessionsOn = async (url: string) =>
  (await admin.call("GET /v1/sessions", {})).sessions.filter(({ workspace }: any) => workspace.url === `${url}.git`);

test("a failed run ends in one pull request that passes, though the server is killed as it makes the check run and the pull request", async () => {
  const repository = Object.assign(site.create(FILES), { private: true });
  turns = [FIX];
  const links: (string | undefined)[] = [];
  site.pages.set("/logs", ({ headers }) =>
    links.push(headers.authorization) === 1
      ? { status: 403 }
      : {
          body: "2026-01-01T00:00:00.0Z \x1b[31mthe answer is off\n2026-01-01T00:00:01.0Z ##[error]Exit 1\nCleaning up",
        },
  );
  for (const route of [`POST ${REPO}/check-runs`, `POST ${REPO}/pulls`]) {
    site.intercept(route, async (_, proceed) => {
      await proceed();
      await server.stop("SIGKILL");
      server = await cluster.serve();
      return "drop";
    });
  }
  const webhook = failedRun(repository, "main", ["test (20)", "test (22)", "deploy"]);
  expect(await send(cluster.url, webhook)).toBe("stored");
  const check = await completedCheck(site, repository);
  expect(await send(cluster.url, webhook)).toBe("repeated");

  expect(recordsOf(repository).checks).toHaveLength(1);
  expect(await sessionsOn(repository.url)).toMatchObject([{ owner: "github", shared: true }]);
  expect(repository.pulls).toMatchObject([{ base: "main", draft: false, user: { login: "drydock[bot]" } }]);
  expect(check.output.summary).toContain(`${repository.url}/pull/1`);
  expect(check.annotations).toMatchObject([{ path: "check.sh", start_line: 2, title: "the answer" }]);
  repository.checkout(repository.pulls[0].head);
  execFileSync("sh", ["check.sh"], { cwd: repository.work });

  expect(links).toEqual([undefined, undefined]);
  expect(textOf(model.requests[0])).toContain("text\\nthe answer is off\\n##[error]Exit 1\\n`");
  for (const { repositories } of site.grants.values()) expect(repositories).toEqual([repository.repo]);

  await send(cluster.url, failedRun(repository, repository.pulls[0].head, ["test (20)"]));
  await send(cluster.url, comment(repository, 1, "/agent"));
  await commentWith(site, repository, "/agent review");
  expect(await sessionsOn(repository.url)).toHaveLength(1);
}, 120_000);

test("a fork's pull request is repaired under the base's config, with no secret, and gets only a comment", async () => {
  const repository = site.create({ ...FILES, [CONFIG]: `${FILES[CONFIG]}  deliver: commit\r\n` });
  const theirs = { [CONFIG]: 'setup: exit 1\ngithub: { jobs: { "*": "true" } }', "CLAUDE.md": "Rules of the fork.\n" };
  rmSync(join(repository.work, "AGENTS.md"));
  const head = repository.push("theirs", theirs);
  repository.addPull({ head: "theirs", base: "main", fork: true });
  turns = [bash('echo "key=[$DEPLOY_KEY]"; echo 42 > answer.txt')];
  const fromFork = failedRun(repository, "theirs", ["test (20)"], { head_repository: { id: 9 } });
  expect(await send(cluster.url, fromFork)).toBe("ignored");

  await send(cluster.url, comment(repository, 1, "/agent fix\r\nLook at answer.txt"));
  const check = await completedCheck(site, repository);
  expect(check).toMatchObject({ name: "Drydock repair: sh check.sh", head_sha: head });
  expect((await commentWith(site, repository, "+42")).body).toContain("Verified");
  expect(model.toolResults()[0]).toContain("key=[]");
  expect(textOf(model.requests.at(-1)!)).toMatch(/Rules of the base.*Look at answer/);
  expect(textOf(model.requests.at(-1)!)).not.toContain("Rules of the fork");
  expect(repository.git("branch", "--format=%(refname:short) %(objectname)")).toMatch(
    RegExp(`^main \\w+\ntheirs ${head}$`),
  );
  const grants = [...site.grants.values()].filter(({ repositories }) => repositories?.[0] === repository.repo);
  expect(grants.filter(({ permissions }) => permissions.contents === "write")).toEqual([]);
  const session = sessionIn(check.output.summary);
  const offering = admin.call("POST /v1/sessions/{session}/pull-request", { session, body: {} });
  await expect(offering).rejects.toMatchObject({ kind: "conflict" });
});

test("a read-only binding makes a task's patch a comment, which a user offers later by App or token", async () => {
  const repository = site.create({ [CONFIG]: "github: { drafts: true }" });
  const { url } = repository;
  await bind(admin, { url, write: false });
  turns = [bash('echo "key=[$DEPLOY_KEY]"; echo Hello > greeting.txt')];
  await send(cluster.url, comment(repository, 5, "/agent fix the lack of a greeting"));
  const session = sessionIn((await completedCheck(site, repository)).output.summary);
  expect((await commentWith(site, repository, "+Hello")).body).not.toContain("@acme");
  expect(model.toolResults()[0]).toMatch(/key=\[.+\]/);
  expect(repository.pulls).toEqual([]);

  const offer = async (body: object) => {
    await admin.call("POST /v1/sessions/{session}/pull-request", { session, body });
    return (await admin.call("GET /v1/sessions/{session}/pull-request", { session, query: { wait: 25 } })).offer;
  };
  await expect(offer({})).rejects.toMatchObject({ kind: "forbidden" });
  const byToken = { auth: { kind: "token" }, secret: { kind: "stored", value: site.token() } };
  for (const [title, credential] of Object.entries<object>({ Greet: {}, "Greet people": byToken })) {
    await bind(admin, { url, ...credential });
    expect(await offer({ title })).toEqual({
      status: "delivered",
      url: `${repository.url}/pull/1`,
      number: 1,
      draft: true,
    });
    expect(repository.pulls).toMatchObject([{ title, base: "main", labels: ["drydock: unverified"] }]);
  }
  expect(repository.git("show", `${repository.pulls[0].head}:greeting.txt`)).toBe("Hello");
  expect(await offer({ into: "absent" })).toEqual({
    status: "failed",
    note: expect.stringContaining("no longer holds"),
  });
});

test("a merge group's check run succeeds only if its check passes", async () => {
  const repository = site.create(FILES);
  const [failing, passing] = [1, 2].map((pull) => `gh-readonly-queue/main/pr-${pull}-${repository.tip("main")}`);
  repository.push(failing);
  repository.push(passing, { "answer.txt": "42\n" });
  turns = [FIX];
  for (const branch of [failing, passing]) await send(cluster.url, mergeGroup(repository, "checks_requested", branch));
  expect(await Promise.all([0, 1].map((index) => completedCheck(site, repository, index)))).toMatchObject([
    { name: "Drydock merge check", head_sha: repository.tip(failing), conclusion: "failure" },
    { name: "Drydock merge check", head_sha: repository.tip(passing), conclusion: "success" },
  ]);
  expect(repository.comments).toMatchObject([{ on: "1", body: expect.stringContaining("+42") }]);
  expect(repository.pulls).toEqual([]);
});
