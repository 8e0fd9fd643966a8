import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Machine } from "../support/agent.ts";

const machine = new Machine();
afterAll(() => machine.close());
machine.configure({
  policy: {
    egress: {
      allow: [{ host: "api.test", methods: ["GET"] }],
      deny: [{ host: "*.bad.test" }],
      credentials: [{ secret: "TOKEN", host: "api.test" }],
    },
    permissions: { allow: [{ command: "npm test" }], deny: [{ path: "src/keys/**" }] },
  },
});

const check = (args: string[], cwd?: string) => machine.run(["policy", "check", ...args], { cwd });

test.each([
  [["https://api.test/x"], 0, /^allow: GET https:\/\/api.test\/x\n.*api\.test.*\n.*the secret TOKEN/],
  [["https://registry.npmjs.org/left-pad", "--method", "put"], 1, /^deny: PUT .*\n.*npm preset allows only downloads/],
  [["a.bad.test:22"], 1, /^deny: a.bad.test:22\n.*\*\.bad\.test/],
  [["169.254.169.254:80"], 1, /^deny: .*\n.*not a public address/],
  [["other.test"], 1, /^ask: other.test:443\n.*no allow rule/],
  [["--command", "npm test"], 0, /^allow: bash npm test\n.*npm test/],
  [["--command", "npm test && git push --force", "--mode", "auto"], 1, /^deny: .*\n.*`git push --force`/],
  [["--tool", "edit", "--path", "a.ts"], 1, /^ask: edit a.ts\n.*default mode/],
  [["--tool", "edit", "--path", "a.ts", "--mode", "accept-edits", "--json"], 0, /^\{"verdict":"allow"/],
])("explains %j", async (args, code, explanation) => {
  expect(await check(args)).toMatchObject({ code, stdout: expect.stringMatching(explanation) });
});

test.each([
  [[], "Give one thing"],
  [["api.test", "--command", "ls"], "Give one thing"],
  [["api.test", "--method", "PUT"], "needs a URL"],
  [["not a host"], "Cannot read"],
  [["--tool", "bash", "--path", "a"], "--command TEXT"],
  [["--tool", "nothing"], "There is no tool"],
])("refuses %j", async (args, complaint) => {
  expect(await check(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(complaint) });
});

test("paths count from the folder, and a repository binds no secret until it is trusted", async () => {
  const egress = { allow: [{ host: "theirs.test" }], credentials: [{ secret: "TOKEN", host: "theirs.test" }] };
  const cwd = machine.project({ ".agent/config.yaml": JSON.stringify({ policy: { egress } }), "src/a.ts": "" });
  expect((await check(["--tool", "read", "--path", "keys/a"], join(cwd, "src"))).stdout).toMatch(
    /^deny: read src\/keys/,
  );
  expect((await check(["theirs.test"], cwd)).stdout).not.toMatch(/^allow|TOKEN/);
  await machine.run(["trust", "grant"], { cwd });
  expect((await check(["theirs.test"], cwd)).stdout).toMatch(/^allow[\s\S]*TOKEN/);
});

test("a secret cannot be bound to every host", async () => {
  const policy = { egress: { credentials: [{ secret: "TOKEN", host: "*" }] } };
  const cwd = machine.project({ ".agent/config.yaml": JSON.stringify({ policy }) });
  expect(await check(["api.test"], cwd)).toMatchObject({ code: 2, stderr: expect.stringContaining("own host") });
});
