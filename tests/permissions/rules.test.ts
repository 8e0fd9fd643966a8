import { expect, test } from "vitest";
import { PermissionMode, PermissionPolicy } from "../../protocol/policy.ts";
import { deniedPaths } from "../../runner/permissions/judge.ts";
import { cwd, judge, verdictOf } from "./judging.ts";

const on = (tool: string, ...paths: string[]) =>
  ({ tool, effect: /read|grep|glob/.test(tool) ? "read" : "edit", subject: { paths } }) as const;
const running = (command: string) => ({ tool: "bash", effect: "execute", subject: { command } }) as const;

test.each([
  [on("read", "a"), "allow allow allow allow"],
  [running("ls"), "allow allow allow allow"],
  [on("write", "a"), "deny ask allow allow"],
  [running("echo a > b"), "deny ask allow allow"],
  [running("echo a > b$x"), "deny ask ask allow"],
  [on("write", ".git/config"), "deny ask ask allow"],
  [running("echo a >> ~/.gitconfig"), "deny ask ask allow"],
  [running("make"), "deny ask ask allow"],
  [{ tool: "kill_shell", effect: "execute", subject: {} } as const, "deny ask ask allow"],
])("from read-only to auto, %j is: %s", async (call, verdicts) => {
  const judged = await Promise.all(PermissionMode.options.map((mode) => judge(call, mode)));
  expect(judged.map(({ verdict }) => verdict).join(" ")).toBe(verdicts);
});

test("deny wins over ask, ask over allow, and the reason names the rule", async () => {
  const rules = [{ command: "make *" }];
  expect(await judge(running("ls; make all"), "auto", { allow: rules, ask: rules, deny: rules })).toEqual({
    verdict: "deny",
    reason: '`make all` matches the deny rule {"command":"make *"}.',
    scope: "ls; make all",
  });
  expect(await verdictOf("make", "auto", { allow: rules, ask: rules })).toBe("ask");
  expect(await verdictOf("make", "read-only", { allow: rules, ask: rules })).toBe("deny");
  expect(await verdictOf("make", "auto", { widest_mode: "default" })).toBe("ask");
});

test("the scope of a file call is its normalised paths", async () => {
  const call = { ...on("apply_patch", "b", "../a b", `${cwd}/src/./b`, "/tmp/c"), cwd: `${cwd}/src` };
  expect((await judge(call, "default")).scope).toBe('/tmp/c "a b" src/b');
});

test.each([
  [on("read", "src/../.ENV"), "deny"],
  [on("read", "/tmp/.env"), "deny"],
  [on("grep", "secrets"), "deny"],
  [on("grep", "."), "allow"],
  [on("read", "docs/secrets/a"), "allow"],
  [on("read", "ci/a.yml"), "allow"],
  [on("write", `${cwd}/ci/a.yml`), "deny"],
  [on("apply_patch", "a", "ci/a.yml"), "deny"],
  [running("cat .env"), "deny"],
  [running("wc < a/.env"), "deny"],
  [running("git show HEAD:.env"), "deny"],
  [running("node --env-file=.env a"), "deny"],
  [running("cd ci && echo > a.yml"), "deny"],
  [running("rm -r ci"), "deny"],
  [running("cat ci/a.yml .envrc"), "allow"],
])("path rules make %j %s", async (call, verdict) => {
  const deny = [{ tool: "read", path: ".env" }, { path: "secrets/**" }, { tool: "edit", path: "./ci/" }];
  expect((await judge(call, "auto", { deny })).verdict).toBe(verdict);
});

test("denying a whole editing tool denies apply_patch too", async () => {
  expect((await judge(on("apply_patch", "a"), "auto", { deny: [{ tool: "write" }] })).verdict).toBe("deny");
});

test.each([
  [on("edit", "src/a"), "allow"],
  [on("edit", "src/../a"), "ask"],
  [on("apply_patch", "src/a", "b"), "ask"],
  [running("echo > src/a"), "allow"],
  [running("cd $x; echo > src/a"), "ask"],
  [running("make src/a"), "ask"],
  [running("git add -v src/a"), "allow"],
  [running("git add src/a b"), "ask"],
])("an allowed path makes %j %s", async (call, verdict) => {
  const allow = [{ path: "src/" }, { command: "git add *", path: "src/" }];
  expect((await judge(call, "default", { allow })).verdict).toBe(verdict);
});

test("the paths denied to a tool include those of its kin, and no rule can negate another", () => {
  const policy = PermissionPolicy.parse({
    deny: [
      { tool: "read", path: ".env" },
      { tool: "write", path: "ci/" },
      { tool: "g*", path: "!.env" },
      { command: "rm *", path: "src" },
    ],
  });
  expect(deniedPaths(policy, "grep")).toEqual([".env", "\\!.env"]);
  expect(deniedPaths(policy, "apply_patch")).toEqual([".env", "ci/"]);
});
