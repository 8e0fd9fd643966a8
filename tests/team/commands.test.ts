import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { csvRow } from "../../cli/team/csv.ts";
import { Client } from "../../protocol/client.ts";
import { nodeTransport } from "../../protocol/transport.ts";
import { Machine, writeFiles } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { scriptedModel } from "../support/model.ts";
import { answer, bash } from "../support/scenario.ts";
import { browse, CLIENT_ID, startProvider } from "./provider.ts";

const NAME = "dev@example.com";
const provider = await startProvider(
  { dev: { email: NAME, email_verified: true } },
  { client_secret: "public", token_endpoint_auth_method: "client_secret_post" },
);
const model = await scriptedModel([bash("touch made"), answer()]);
const cluster = new Cluster(model.env);
const laptop = new Machine();
const onLaptop = (args: string[], options?: Parameters<Machine["run"]>[1]) =>
  laptop.run([...args, "--remote", cluster.url], options);

async function asAdmin(...args: string[]) {
  const done = await cluster.user.run([...args, "--remote", cluster.url]);
  expect(done.code, done.stderr).toBe(0);
  return done;
}

async function login(typed: Record<string, string>) {
  const command = laptop.start(["login", cluster.url]);
  await browse((await command.printed(/Open (\S+) and confirm/))[1], typed);
  return command.done();
}

beforeAll(async () => {
  const oidc = { issuer: provider.issuer, client_id: CLIENT_ID, client_secret: "public" };
  cluster.server.configure({ server: { oidc: { ...oidc, join: { email_domains: ["example.com"] } } } });
  await cluster.serve();
  await asAdmin("projects", "add", "web");
});
afterAll(async () => {
  await laptop.close();
  await cluster.close();
  await model.close();
  provider.close();
});

test("a user signs in through the provider's device flow, and their token goes to that server alone", async () => {
  expect(await onLaptop(["whoami"])).toMatchObject({ code: 2, stderr: expect.stringContaining("agent login") });
  expect(await login({ abort: "yes" })).toMatchObject({ code: 1, stderr: expect.stringContaining("refused") });
  const signedIn = await login({ login: "dev", password: "any" });
  expect(signedIn).toMatchObject({ code: 0, stderr: expect.stringContaining(`as ${NAME}.`) });
  const [file] = readdirSync(join(laptop.home, "logins"));
  expect(statSync(join(laptop.home, "logins", file)).mode & 0o777).toBe(0o600);

  await asAdmin("projects", "set-role", "web", NAME, "member");
  expect((await onLaptop(["whoami"])).stdout).toContain(`${NAME}\nmember of web\n`);
  const { AGENT_TOKEN } = cluster.user.env;
  expect((await onLaptop(["whoami"], { env: { AGENT_TOKEN } })).stdout).toContain("admin (server admin)");
  const elsewhere = await laptop.run(["whoami", "--remote", provider.issuer]);
  expect(elsewhere).toMatchObject({ code: 2, stderr: expect.stringContaining("needs a token") });
});

test("a repository's rules reach a remote run only while its project trusts that very config", async () => {
  const { stdout: token } = await asAdmin("tokens", "create", "web runner", "--runner", "--project", "web");
  await cluster.addRunner({ AGENT_RUNNER_TOKEN: token });
  const config = "policy:\n  permissions:\n    allow: [{command: touch made}]\n    widest_mode: auto\n";
  const cwd = laptop.project({ ".agent/config.yaml": config });
  const exec = () => onLaptop(["exec", "--json", "--shared", "Make it"], { cwd });
  const trust = (action: string) => asAdmin("trust", action, "--project", "web", "--cwd", cwd);

  const ignored = await exec();
  expect(ignored.stderr).toMatch(
    /is not trusted by project web, so these settings are ignored: policy.permissions.allow\./,
  );
  expect(ignored.result).toMatchObject({ status: "finished", changed_files: [] });
  expect(await onLaptop(["trust", "grant"], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("admin role"),
  });

  expect((await trust("grant")).stdout).toMatch(/is trusted by project web[\s\S]*never takes.*widest_mode/);
  const trusted = await exec();
  expect(trusted.stderr).not.toContain("ignored");
  expect(trusted.result.changed_files).toHaveLength(1);
  expect((await onLaptop(["sessions"])).stdout).toContain(`web      ${NAME} (shared)`);

  const verdict = async () =>
    (await onLaptop(["policy", "check", "--json", "--command", "touch made"], { cwd })).result.verdict;
  expect(await verdict()).toBe("allow");
  writeFiles(cwd, { ".agent/config.yaml": `${config}  egress:\n    allow: [{host: example.com}]\n` });
  expect(await verdict()).toBe("ask");
  expect((await trust("status")).stdout).toContain("has changed since project web trusted it");
  expect((await trust("revoke")).stdout).toContain("is not trusted by project web");
});

test("a token is given on stdin, and logging out revokes it", async () => {
  const { stdout: token } = await asAdmin(
    "tokens",
    "create",
    "script",
    "--user",
    NAME,
    "--read-only",
    "--expires",
    "1h",
  );
  expect((await laptop.run(["login", cluster.url, "--token"], { input: "wrong\n" })).code).toBe(1);
  expect((await laptop.run(["login", cluster.url, "--token"], { input: `\ufeff${token.trim()}\r\n` })).code).toBe(0);
  expect((await onLaptop(["whoami"])).stdout).toContain("read-only");
  expect((await laptop.run(["logout", cluster.url])).code).toBe(0);
  expect(readdirSync(join(laptop.home, "logins"))).toEqual([]);
  expect((await onLaptop(["whoami"], { env: { AGENT_TOKEN: token } })).stderr).toContain("revoked");
});

test("the audit log is exported whole, across pages", async () => {
  const client = new Client({
    transport: nodeTransport({ url: cluster.url }),
    token: () => cluster.user.env.AGENT_TOKEN,
  });
  await client.call("POST /v1/projects", { body: { name: "busy" } });
  const config = "a".repeat(64);
  for (let index = 0; index < 1001; index++) {
    const body = { repository: `=${index}`, policy: {} };
    await client.call("PUT /v1/projects/{project}/trust/{config}", { project: "busy", config, body });
  }
  const filters = ["audit", "--project", "busy", "--action", "trust", "--since", "1h"];
  const { events } = await asAdmin(...filters, "--json");
  expect(events.map(({ target }) => target)).toEqual(Array.from({ length: 1001 }, (_, index) => `=${1000 - index}`));
  const lines = (await asAdmin(...filters, "--csv")).stdout.trimEnd().split("\n");
  expect(lines).toHaveLength(1002);
  expect(lines[1]).toContain(`"admin","first-admin","trust.grant","'=1000","busy"`);
  expect((await asAdmin(...filters, "--limit", "2")).stderr).toContain(`--before ${events[1].id}`);
});

test("no CSV cell can leave its quotes or start a formula", () => {
  const text = fc.string({ unit: fc.constantFrom(...'=+-@ \t\r\n",;a\x1b') });
  fc.assert(
    fc.property(fc.array(text, { minLength: 1 }), (values) => {
      const row = csvRow(values);
      const cells = row.match(/"([^"]|"")*"/g)!;
      expect([cells.join(), cells.length]).toEqual([row, values.length]);
      for (const cell of cells) expect(cell).not.toMatch(/^"(\s*[=+@-]|[\t\r\n])/);
    }),
    { seed: 1 },
  );
});
