import { afterAll, beforeAll, expect, test } from "vitest";
import { configDigest } from "../../cli/config/trust.ts";
import { Machine } from "../support/agent.ts";
import { startTestPlane, type TestPlane } from "../support/control-plane.ts";

const machine = new Machine();
const tokens: Record<string, string> = {};
const project = "web";
let plane: TestPlane;

beforeAll(async () => {
  plane = await startTestPlane();
  const { admin } = plane;
  await admin.call("POST /v1/projects", { body: { name: project } });
  const policy = { egress: { allow: [{ host: "api.test" }, { host: "mine.test" }] } };
  await admin.call("PUT /v1/projects/{project}/policy", { project, body: { policy } });
  for (const user of ["admin", "member"] as const) {
    const name = `web-${user}`;
    await admin.call("POST /v1/users", { body: { name } });
    await admin.call("PUT /v1/projects/{project}/members/{user}", { project, user: name, body: { role: user } });
    tokens[user] = (await admin.call("POST /v1/tokens", { body: { user: name, label: "test" } })).token;
  }
});
afterAll(() => machine.close().then(plane.stop));

const as = (role: string, words: string, options = {}) =>
  machine.run([...words.split(" "), "--remote", plane.url], {
    env: { AGENT_TOKEN: tokens[role] },
    input: "value-of-the-token",
    ...options,
  });

test("a project's admin keeps its secrets, and no others; a member keeps none", async () => {
  expect((await as("admin", "secrets set TOKEN")).stderr).toBe("Set TOKEN in project web.\n");
  expect((await as("admin", "secrets list")).stdout).toMatch(/TOKEN +stored +web-admin/);
  for (const [role, words, complaint] of [
    ["member", "secrets set TOKEN", "needs the admin role"],
    ["member", "secrets list", "needs the admin role"],
    ["member", "secrets rm TOKEN", "needs the admin role"],
    ["admin", "secrets list --project default", "no project named default"],
    ["admin", "secrets set KEY --model-key", "needs a server admin"],
    ["admin", "secrets rotate-key", "needs a server admin"],
  ]) {
    expect(await as(role, words), words).toMatchObject({ code: 1, stderr: expect.stringContaining(complaint) });
  }
});

test("policy check uses the project's policy, which a member's config can narrow and not widen", async () => {
  const egress = { allow: [{ host: "theirs.test" }], credentials: [{ secret: "TOKEN", host: "theirs.test" }] };
  const config = { policy: { egress } };
  machine.configure({ policy: { egress: { ...egress, deny: [{ host: "mine.test" }] } } });
  const cwd = machine.project({ ".agent/config.yaml": JSON.stringify(config) });
  const check = async (host: string) => (await as("member", `policy check ${host}`, { cwd })).stdout;
  expect(await check("api.test")).toMatch(/^allow/);
  expect(await check("mine.test")).toMatch(/^deny/);
  expect(await check("theirs.test")).not.toMatch(/^allow|TOKEN/);

  const trust = { project, config: configDigest(config), body: { repository: "web", policy: config.policy } };
  await plane.as(tokens.admin).call("PUT /v1/projects/{project}/trust/{config}", trust);
  expect(await check("theirs.test")).toMatch(/^allow[\s\S]*TOKEN/);
});
