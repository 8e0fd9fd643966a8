import { posix } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readMarkdown } from "../../protocol/front-matter.ts";
import { joinPath, resolvePath } from "../../protocol/resolve-path.ts";
import { Expander } from "../../runner/builds/variables.ts";
import { parseHost } from "../../runner/egress/hosts.ts";
import { readJunit } from "../../runner/repair/reports/junit.ts";
import { judge } from "../permissions/judging.ts";

const judged = (command: string) => judge({ tool: "bash", effect: "execute", subject: { command } }, "auto");

test("an endless pipeline is refused before it can fill the memory, and bars in text do not count", async () => {
  for (const pipe of ["|", "|&", " |\n", "\\||"]) {
    expect((await judged(`a${pipe}`.repeat(2100))).reason, pipe).toContain("more than 2000 pipes");
  }
  expect((await judged(`cat > table.md <<'END'\n${"| a | b |\n".repeat(2000)}END\n`)).verdict).toBe("allow");
});

test("text that the grammar scans over and over meets the deadline", async () => {
  expect((await judged(`${"\0".repeat(200_000)}'`)).reason).toContain("takes too long to parse");
});

test("redirects count as words, and a word that spans the parser's pieces is read whole", async () => {
  expect((await judged(`a ${">b ".repeat(50_000)}`)).reason).toMatch(/more than 50000 words|too long to parse/);
  for (const length of [2036, 2040, 2044, 2047, 2048]) {
    const command = `echo ${"😀".repeat(1000).padStart(length - 5, "a")}; git push --force`;
    expect((await judged(command)).reason).toMatch(/^`git push --force` is/);
  }
});

test("a Dockerfile's defaults cannot nest until the stack ends", () => {
  const nested = (depth: number) =>
    new Expander("\\").expand(`${"${A:-".repeat(depth)}x${"}".repeat(depth)}`, new Map());
  expect(nested(100)).toBe("x");
  expect(() => nested(20_000)).toThrow("nested more than 100 deep");
});

test("paths resolve as in Node, also after a long run of parents", () => {
  const path = fc.array(fc.constantFrom("a", "b.", "/", "/", ".", "..")).map((parts) => parts.join(""));
  const property = fc.property(path, path, (folder, more) => {
    expect(resolvePath(`/${folder}`, more)).toBe(posix.resolve(`/${folder}`, more));
    expect(joinPath(folder, more)).toBe(posix.join(folder, more));
  });
  fc.assert(property, { seed: 1 });
  expect(resolvePath("/a", `${"b/".repeat(200_000)}${"../".repeat(200_000)}c`)).toBe("/a/c");
  expect(joinPath("a", "../".repeat(500_000))).toBe("../".repeat(499_999));
});

test("front matter has a limit of its own, which the body does not count toward", () => {
  expect(() => readMarkdown(`---\n${"a: ".repeat(80_000)}\n---\n`)).toThrow("its front matter is over 16384");
  expect(readMarkdown(`---\na: b\n---\n${"c".repeat(80_000)}`).fields).toEqual({ a: "b" });
});

test("a JUnit file ends where its tags nest without end", () => {
  const many = '<testcase name="a"/>'.repeat(500);
  expect(readJunit(`<testsuite>${many}${"<a>".repeat(100_000)}${many}`)).toHaveLength(500);
});

test("a host of endless colons is no host", () => {
  expect(parseHost(`[${":".repeat(500_000)}\r`)).toBeUndefined();
  expect(parseHost("[0:0::1]")).toBe("::1");
});
