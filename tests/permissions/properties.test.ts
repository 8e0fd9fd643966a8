import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { PermissionMode } from "../../protocol/policy.ts";
import { matchesPattern } from "../../runner/permissions/patterns.ts";
import { verdictOf } from "./judging.ts";

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
const spelled = (word: string) =>
  fc
    .tuple(...[...word].map((letter) => fc.constantFrom(letter, `'${letter}'`, `"${letter}"`, `$'${letter}'`)))
    .map((letters) => letters.join(""));

const contexts: ((inner: string) => string)[] = [
  (inner) => `true && ${inner}`,
  (inner) => `${inner} | cat`,
  (inner) => `( ${inner} )`,
  (inner) => `{ ${inner}; } 2>/dev/null`,
  (inner) => `echo "$( ${inner} )"`,
  (inner) => `if true; then ${inner}; fi`,
  (inner) => `eval ${quoted(inner)}`,
  (inner) => `timeout 5 bash -c ${quoted(inner)}`,
];

test("a denied command is denied however it is spelled and nested", async () => {
  await fc.assert(
    fc.asyncProperty(
      spelled("probe"),
      fc.array(fc.constantFrom(...contexts), { maxLength: 5 }),
      async (name, around) => {
        const command = around.reduce((inner, wrap) => wrap(inner), `${name} a`);
        expect(await verdictOf(command, "auto", { deny: [{ command: "probe" }] })).toBe("deny");
      },
    ),
    { seed: 3, numRuns: 300 },
  );
});

const fragments = [
  ...["echo ", "echo a", "probe", " probe ", "true", " ", " ", "\n", ";", "&&", "|", "#", "\\", "\\\n", "'", '"', "`"],
  ...["$(", "$", "(", ")", "{ ", "}", "${x:-", "${x#", "<(", "$'", "[ ", " ]", "x=", "eval ", "<<<", " 2>&1"],
  ...[" <<E\n", " <<'E'\n", "\nE\n", "$(probe)", "`probe`", ";probe", "\nprobe"],
];
const soup = fc
  .array(fc.constantFrom(...fragments), { maxLength: 8, size: "max" })
  .map((parts) => `echo ${parts.join("")}`);

test("bash never runs the probe in text that is judged read-only", async () => {
  const accepted: string[] = [];
  for (const text of new Set(fc.sample(soup, { seed: 4, numRuns: 6000 }))) {
    if (text.includes("probe") && (await verdictOf(text, "read-only")) === "allow") accepted.push(text);
  }
  expect(accepted.length).toBeGreaterThan(100);

  const folder = mkdtempSync(join(tmpdir(), "drydock-probe-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  // The last text does run it, which shows that a run would be noticed.
  const texts = [...accepted, "echo $(probe)"];
  const runs = texts.map((text, index) => `(probe() { echo ${index} >&3; }; eval ${quoted(text)}) </dev/null`);
  const input = `exec 3>&1 >/dev/null 2>&1; PATH=\n${runs.join("\n")}`;
  const ran = spawnSync("bash", { input, cwd: folder, encoding: "utf8" }).stdout.trim().split("\n");
  expect(ran.map((index) => texts[Number(index)])).toEqual(["echo $(probe)"]);
});

test("a narrower mode, or one more deny or ask rule, never allows more", async () => {
  const strictness = { allow: 0, ask: 1, deny: 2 };
  const rule = fc.constantFrom({ command: "probe" }, { command: "echo *" }, { path: "a" }, { tool: "b*" });
  const rules = fc.array(rule, { maxLength: 2 });
  const policies = fc.record({ allow: rules, ask: rules, deny: rules });
  await fc.assert(
    fc.asyncProperty(soup, policies, rule, fc.constantFrom("ask", "deny"), async (text, policy, added, list) => {
      let narrower = strictness.deny;
      for (const mode of PermissionMode.options) {
        const base = strictness[await verdictOf(text, mode, policy)];
        const restricted = strictness[await verdictOf(text, mode, { ...policy, [list]: [...policy[list], added] })];
        expect(base).toBeLessThanOrEqual(Math.min(narrower, restricted));
        narrower = base;
      }
    }),
    { seed: 5, numRuns: 200 },
  );
});

test("a pattern matches as the regular expression it stands for", () => {
  const over = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  fc.assert(
    fc.property(over("a", "b", "*"), over("a", "b"), (pattern, text) => {
      expect(matchesPattern(pattern, text)).toBe(new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(text));
    }),
    { seed: 6, numRuns: 1000 },
  );
});
