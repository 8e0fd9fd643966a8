import { execFileSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DrydockError } from "../../protocol/errors.ts";
import { parsePatch } from "../../runner/tools/files/patch/parse.ts";
import { toolNamed, workspace } from "./workspace.ts";

const line = fc
  .tuple(
    fc.constantFrom(
      "a",
      "a",
      "b",
      "",
      " a",
      "a ",
      "-- x",
      "++ y",
      "@@",
      "é“",
      "\\ z",
      "*** End Patch",
      "\ufeffa",
      "$&",
    ),
    fc.constantFrom("\n", "\n", "\r\n"),
  )
  .map((parts) => parts.join(""));
const lines = fc.array(line, { maxLength: 30, size: "max" });
const names = ["a", "b c", "d/e", "d/f/g", "d", "naïve.txt", 'q"t\tb', "a/x", "b/b"];
const entry = fc.record({
  name: fc.constantFrom(...names),
  executable: fc.boolean(),
  last: fc.constantFrom("", "", "end"),
});
const splices = fc.array(fc.tuple(fc.nat(30), fc.nat(2), fc.array(line, { maxLength: 2 })), { maxLength: 3 });

/** Two trees whose files are related, so that git finds edits, renames and copies. */
const treePair = fc
  .array(fc.tuple(lines, splices, fc.option(entry), fc.option(entry), fc.boolean()), { minLength: 1, maxLength: 5 })
  .map((files) => {
    const trees: Record<string, { text: string; executable: boolean }>[] = [{}, {}];
    for (const [content, changes, first, second, sameName] of files) {
      const changed = [...content];
      for (const [at, count, added] of changes) changed.splice(at, count, ...added);
      const later = second && first && sameName ? { ...second, name: first.name } : second;
      for (const [tree, file, body] of [
        [trees[0], first, content],
        [trees[1], later, changed],
      ] as any) {
        const clash = (name: string) => name.startsWith(`${file.name}/`) || file.name.startsWith(`${name}/`);
        if (!file || Object.keys(tree).some(clash)) continue;
        tree[file.name] = { text: body.join("") + file.last, executable: file.executable };
      }
    }
    return trees;
  });

test("git's diff of two trees turns one into the other, or fails whole", async () => {
  const files = workspace();
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_DIR: files.state, GIT_WORK_TREE: files.root };
  const git = (...args: string[]) => execFileSync("git", args, { env, cwd: files.root, encoding: "utf8" });
  git("init", "-q");
  const lay = (tree) => {
    for (const name of names) rmSync(files.at(name.split("/")[0]!), { recursive: true, force: true });
    for (const [name, { text, executable }] of Object.entries<any>(tree)) {
      files.put({ [name]: text });
      chmodSync(files.at(name), executable ? 0o755 : 0o644);
    }
  };
  const current = () =>
    Object.fromEntries(
      files.paths().map((name) => [name, { text: files.text(name), executable: files.mode(name) === 0o755 }]),
    );
  await fc.assert(
    fc.asyncProperty(treePair, async ([before, after]) => {
      lay(before);
      git("read-tree", "--empty");
      git("add", "-A");
      const base = git("write-tree").trim();
      lay(after);
      git("read-tree", "--empty");
      git("add", "-A");
      const patch = git("diff", "--cached", "-C", base);
      fc.pre(patch !== "");
      lay(before);
      const failing = `${patch}--- a/absent\n+++ b/absent\n@@ -1 +1 @@\n-a\n+b\n`;
      await expect(files.run("apply_patch", { patch: failing })).rejects.toThrow("absent does not exist");
      expect(current()).toEqual(before);
      await files.run("apply_patch", { patch });
      expect(current(), patch).toEqual(after);
    }),
    { seed: 11, numRuns: 100 },
  );
});

test("any text parses or is refused with a reason, and always has a subject", () => {
  const piece = fc.constantFrom(
    ...[
      "*** Begin Patch",
      "*** End Patch",
      "*** Add File: a",
      "*** Update File: a",
      "*** Delete File:",
      "*** Move to: b",
    ],
    ...[
      "*** End of File",
      "@@",
      "@@ -1,0 +1 @@",
      "diff --git a/a b/a",
      "diff --git ",
      "--- a/a",
      "+++ b/a",
      "--- /dev/null",
    ],
    ...[
      "+++ /dev/null",
      "rename from a",
      'rename to "\\303',
      "new mode 100755",
      "\\ No newline",
      "\\",
      "+x",
      "-x",
      " x",
      "",
      "\r",
    ],
  );
  fc.assert(
    fc.property(fc.array(fc.oneof({ arbitrary: piece, weight: 9 }, fc.string())), (pieces) => {
      const patch = pieces.join("\n");
      const { paths } = toolNamed("apply_patch").subject!({ patch });
      if (paths!.length > 0) expect(paths).toContain(parsePatch(patch)[0]!.path);
      else expect(() => parsePatch(patch)).toThrow(DrydockError);
    }),
    { seed: 11, numRuns: 5000 },
  );
});

test.each(["\n", "@@\n", "--- a\n", " ", "diff --git ", '"\\'])("a patch of nothing but %j is refused", (piece) => {
  expect(() => parsePatch(`--- a\n+++ a\n${piece.repeat(2 ** 21 / piece.length)}`)).toThrow(DrydockError);
});
