import { chmodSync, existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { codex, toolNamed, workspace } from "./workspace.ts";

const update = (...lines: string[]) => codex("*** Update File: f", ...lines);
const unified = (...lines: string[]) => ["--- a/f", "+++ b/f", ...lines, ""].join("\n");
const twoClasses = "class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n";

test.each([
  [
    "stacked anchors",
    twoClasses,
    update("@@ class B:", "@@ def f():", "-    x", "+    y"),
    twoClasses.replace(/x\n$/, "y\n"),
  ],
  ["an anchor repeated as context", "a\nb\n", update("@@ a", " a", "-b", "+c"), "a\nc\n"],
  ["one anchor for two hunks", "f(x):\na\nb\n", update("@@ f(", "-a", "+A", "@@ f(", "-b", "+B"), "f(x):\nA\nB\n"],
  ["End of File", "x\ny\nx\n", update("@@", "-x", "+z", "*** End of File"), "x\ny\nz\n"],
  ["no @@", "a\n", update("-a", "+b"), "b\n"],
  ["lines to append", "a", update("@@", "+b"), "a\nb"],
  ["lines after an anchor", "a\nc\n", update("@@ a", "+b"), "a\nb\nc\n"],
  ["whole lines only", "max\nx\n", update("-x", "+y"), "max\ny\n"],
  ["hunks out of order", "a\nb\nc\n", update("@@", "-c", "+C", "@@", "-a", "+A"), "A\nb\nC\n"],
  ["bare empty lines", "a\n\nb\n", update(" a", "", "-b", "+c", ""), "a\n\nc\n"],
  ["a heredoc around it", "a\n", `apply_patch <<'EOF'\n${update("-a", "+$&")}\nEOF\n`, "$&\n"],
  ["a CRLF file with a mark", "\ufeffa\r\nb\r\n", update("-a", "+x", "+y", " b"), "\ufeffx\r\ny\r\nb\r\n"],
  ["a CRLF patch", "a\nb\n", update(" a", "-b", "+c").replaceAll("\n", "\r\n"), "a\nc\n"],
  ["drift", "\tsay(“a”) \n\tb\n", update('     say("a")', "-    b", "+    c"), "\tsay(“a”) \n\tc\n"],
  ["wrong numbers and counts", "a\nb\nc\n", unified("@@ -40,7 +40,1 @@", " a", "-b", "+B", " c"), "a\nB\nc\n"],
  ["no numbers, in a fence", "a\n", `\`\`\`diff\n${unified("@@ ... @@", "-a", "+b")}\`\`\``, "b\n"],
  ["a line number that picks a match", "x\n1\n2\n3\nx\n", unified("@@ -4 +4 @@", "-x", "+y"), "x\n1\n2\n3\ny\n"],
  ["an insertion with no context", "a\nc\n", unified("@@ -1,0 +2 @@", "+b"), "a\nb\nc\n"],
  ["a last newline added", "a", unified("@@ -1 +1 @@", "-a", "\\ No newline at end of file", "+a"), "a\n"],
  ["a last newline removed", "a\n", unified("@@ -1 +1 @@", "-a", "+a", "\\ No newline at end of file"), "a"],
  ["lines that look like headers", "-- a\nz\n", unified("@@ -1,2 +1,2 @@", "--- a", "+++ b", " z"), "++ b\nz\n"],
  ["a CRLF diff of a CRLF file", "a\r\n", unified("@@ -1 +1,2 @@", " a", "+b").replaceAll("\n", "\r\n"), "a\r\nb\r\n"],
  ["diff -u's names", "a\n", "--- f.orig\t2024-01-01\n+++ f\t2024-01-02\n@@ -1 +1 @@\n-a\n+b\n", "b\n"],
  [
    "a mail around it",
    "a\n",
    `Subject: x\n\n- why\n---\n f | 2\n\n${unified("@@ -1 +1 @@", "-a", "+b", "-- ", "2.39.5")}`,
    "b\n",
  ],
])("applies a patch with %s", async (_, before, patch, after) => {
  const files = workspace({ f: before });
  await files.run("apply_patch", { patch });
  expect(files.tree()).toEqual({ f: after });
});

test("adds, moves and deletes, and names every path as its subject", async () => {
  const files = workspace({ old: "a\n", gone: "x" });
  chmodSync(files.at("old"), 0o750);
  const patch = codex(
    "*** Add File: d/new",
    "+1",
    "+",
    "*** Update File: old",
    "*** Move to: e/moved",
    "@@",
    "-a",
    "+b",
    "*** Delete File: gone",
    "*** Update File: d/new",
    "-1",
    "+2",
  );
  expect(toolNamed("apply_patch").subject!({ patch })).toEqual({ paths: ["d/new", "old", "e/moved", "gone"] });
  expect(await files.run("apply_patch", { patch })).toBe("A d/new\nR old -> e/moved\nD gone\nM d/new");
  expect([files.tree(), files.mode("e/moved")]).toEqual([{ "d/new": "2\n\n", "e/moved": "b\n" }, 0o750]);
});

test("keeps Latin-1 bytes", async () => {
  const files = workspace({ f: Buffer.from("\xe9\na\n", "latin1") });
  await files.run("apply_patch", { patch: update("-a", "+b") });
  expect(files.bytes("f").toString("latin1")).toBe("\xe9\nb\n");
});

test.each([
  [
    "a third file that does not match",
    ["*** Update File: c", "-let value = 2;", "+x"],
    /Hunk 1 of c does not match.*\n1\tlet value = 1;/,
  ],
  ["a move onto a file", ["*** Update File: c", "*** Move to: a"], /a already exists/],
  ["adding a file that exists", ["*** Add File: c", "+x"], /c already exists/],
  ["adding a file over a folder", ["*** Add File: d", "+x"], /d is a folder/],
  ["deleting a folder", ["*** Delete File: d"], /d is a folder/],
  ["deleting twice", ["*** Delete File: b"], /b does not exist/],
  ["a write that fails at the last moment", ["*** Add File: c/x", "+x"], /a file stands where a folder is needed/],
  ["an unknown anchor", ["*** Update File: c", "@@ nowhere", "+x"], /after @@ that is not in the file/],
  ["a loose match in two places", ["*** Update File: d/e", "-x", "+y"], /more than once, at lines 1, 2/],
  ["overlapping hunks", ["*** Update File: c", "@@", "-let value = 1;", "@@", "-let value = 1;"], /overlap at line 1/],
  ["a line with no prefix", ["*** Update File: c", "@@", "oops", "+x"], /at line 10, "oops"/],
  ["an unprefixed line in a new file", ["*** Add File: n", "+x", " y"], /new file starts with "\+"/],
])("changes nothing after %s", async (_, last, message) => {
  const tree = { a: "a\n", b: "b\n", c: "let value = 1;\n", "d/e": " x\n  x\n" };
  const files = workspace(tree);
  const patch = codex(
    "*** Update File: a",
    "-a",
    "+A",
    "*** Delete File: b",
    "*** Add File: new/deep/n",
    "+n",
    ...last,
  );
  const error = await files.run("apply_patch", { patch }).catch((thrown) => thrown);
  expect(error.message).toMatch(message);
  expect(error.message).toMatch(/^No file was changed/);
  expect([files.tree(), readdirSync(files.root).sort()]).toEqual([tree, ["a", "b", "c", "d"]]);
});

test.each([
  ["prose", "please fix it", /names no file/],
  ["a patch cut short", "*** Begin Patch\n*** Add File: n\n+half", /cut short/],
  ["a hunk with no file", "@@ -1 +1 @@\n-a\n+b", /Name the file first/],
  ["a hunk broken by a bare line", unified("@@ -1 +1 @@", "-a", "bare", "+b"), /broke off the hunk/],
  [
    "binary changes",
    "diff --git a/f b/f\nindex 1..2 100644\nBinary files a/f and b/f differ\n",
    /binary files with bash/,
  ],
  ["a new link", "diff --git a/l b/l\nnew file mode 120000\n", /symbolic links/],
  ["a deletion of other content", "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", /holds more than the patch deletes/],
  ["too many files", codex(...Array.from({ length: 1001 }, (_, n) => `*** Add File: ${n}`)), /1000 files/],
])("refuses %s", async (_, patch, message) => {
  const files = workspace({ f: "a\nb\n" });
  await expect(files.run("apply_patch", { patch })).rejects.toThrow(message);
  expect(files.tree()).toEqual({ f: "a\nb\n" });
});

test("deletes a link and not its target", async () => {
  const files = workspace({ target: "a\n" });
  files.link("link", "target");
  await files.run("apply_patch", { patch: codex("*** Delete File: link") });
  expect([existsSync(files.at("link")), files.text("target")]).toEqual([false, "a\n"]);
});

test("applies ten thousand hunks to one large file", async () => {
  const lines = Array.from({ length: 500_000 }, (_, n) => `line ${n}\n`);
  const files = workspace({ f: lines.join("") });
  const hunks = lines.flatMap((line, n) => (n % 50 ? [] : `@@ -${n + 1} +${n + 1} @@\n-${line}+new\n`));
  await files.run("apply_patch", { patch: unified(hunks.join("")) });
  expect(files.text("f") === lines.map((line, n) => (n % 50 ? line : "new\n")).join("")).toBe(true);
});
