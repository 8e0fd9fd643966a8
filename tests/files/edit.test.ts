import { chmodSync, truncateSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { replaceText } from "../../runner/toolbox/files/text/replace.ts";
import { workspace } from "./workspace.ts";

const edited = (file: string | Buffer, oldText: string, newText: string, replaceAll = false) =>
  replaceText(Buffer.from(file), { path: "f", oldText, newText, replaceAll }).bytes;

test.each([
  ["dollar patterns", "a = 1\n", "1", "$& $$ $1 $`", "a = $& $$ $1 $`\n"],
  ["LF text in a CRLF file", "a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc\r\n"],
  ["CRLF text in an LF file", "a\nb\n", "a\r\nb", "a\r\nx\r\nb", "a\nx\nb\n"],
  ["mixed endings", "a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "A\nB\nc\nD\n", "A\r\nB\nc\r\nD\n"],
  ["a line added after a last line with no ending", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
  ["a match that starts at a line's end", "a\r\nb\r\n", "\nb", "", "a\r\n"],
  ["a byte-order mark", "\ufeffa\n", "a", "b", "\ufeffb\n"],
  ["a byte-order mark that the model repeats", "\ufeffa\n", "\ufeffa", "\ufeffb", "\ufeffb\n"],
  ["curly quotes", "“x”  \nsay(“hi”)\n‘y’ \n", 'say("hi")', 'say("yo")', '“x”  \nsay("yo")\n‘y’ \n'],
  ["quotes on a kept line", "“x”\nb\n", '"x"\nb', '"x"\nc', "“x”\nc\n"],
  ["trailing spaces", "z \na  \nb\t\nc \n", "a\nb\n", "a\nB\n", "z \na  \nB\nc \n"],
  [
    "spaces for tabs",
    "f {\n\tif {\n\t\tx\n\t}\n}\n",
    "    if {\n        x",
    "    if {\n        y {\n            z\n        }",
    "f {\n\tif {\n\t\ty {\n\t\t\tz\n\t\t}\n\t}\n}\n",
  ],
  [
    "a block written flush left",
    "class A:\n    def f():\n        a\n",
    "def f():\n    a",
    "def g():\n    if b:\n        a",
    "class A:\n    def g():\n        if b:\n            a\n",
  ],
  ["too much indentation", "a\n  b\n", "      b", "      c\n    d", "a\n  c\nd\n"],
  ["spacing within a line", "x; a  =\t1; y\n", "a = 1", "a = 2", "x; a = 2; y\n"],
  ["an exact match beside a loose one", "a  b\na b\n", "a b", "c", "a  b\nc\n"],
])("edits with %s", (_, file, oldText, newText, expected) => {
  expect(edited(file, oldText, newText).toString()).toBe(expected);
});

test("replaces all, literally, each with its own line's ending", () => {
  expect(edited("x\r\nx\n", "x", "$&\n$$", true).toString()).toBe("$&\r\n$$\r\n$&\n$$\n");
});

test("keeps Latin-1 bytes, and refuses to match their stand-in", () => {
  const file = Buffer.from("caf\xe9 = 1\n", "latin1");
  expect(edited(file, "= 1", "= 2")).toEqual(Buffer.from("caf\xe9 = 2\n", "latin1"));
  expect(() => edited(file, "caf\ufffd = 1", "caf\ufffd = 2")).toThrow("not UTF-8");
});

test.each([
  ["several matches", "x\ny\nx\n", "x", false, /more than once, at lines 1, 3\./],
  ["overlapping matches", "a\na\na\n", "a\na\n", false, /lines 1, 2/],
  [
    "several loose matches, even to replace all",
    "a  b\na\tb\n",
    "a b",
    true,
    /spacing it matches more than once, at lines 1, 2/,
  ],
  ["a word that only starts alike", "foobar\n", "foo ", false, /is not in f/],
  ["a word that only ends alike", "foobar\n", " bar", false, /is not in f/],
  [
    "a near miss",
    "one\nconst total = price * count;\ntwo\n",
    "const total = price * amount;",
    false,
    /nearest text is:\n2\tconst total = price \* count;$/,
  ],
  ["copied line numbers", "const total = 1;\n", "1\tconst total = 1;", false, /Leave out the line numbers/],
  ["nothing alike", "abc\n", "something else", false, /Nothing in the file is close/],
  ["empty text", "a", "", false, /use write/],
  ["no change", "new", "new", false, /are the same/],
  ["too many matches", "x".repeat(100_001), "x", true, /over 100000 matches/],
])("refuses %s", (_, file, oldText, all, message) => {
  expect(() => edited(file, oldText, "new", all)).toThrow(message);
});

test("keeps the mode, and shows the result of a loose match", async () => {
  const files = workspace({ "run.sh": "if x\n\techo a\n" });
  chmodSync(files.at("run.sh"), 0o751);
  expect(await files.run("edit", { path: "run.sh", old_string: "  echo a", new_string: "  echo b" })).toBe(
    "Edited run.sh at line 2. old_string differed in indentation or spacing; the text is now:\n2\t\techo b",
  );
  expect([files.mode("run.sh"), files.tree()]).toEqual([0o751, { "run.sh": "if x\n\techo b\n" }]);
});

test("refuses binary and oversized files", async () => {
  const files = workspace({ wide: Buffer.from("\ufeffab", "utf16le"), huge: "a" });
  truncateSync(files.at("huge"), 2 ** 30);
  const change = { old_string: "a", new_string: "b" };
  await expect(files.run("edit", { path: "wide", ...change })).rejects.toThrow("binary or UTF-16");
  await expect(files.run("edit", { path: "huge", ...change })).rejects.toThrow("over the 64 MiB");
});

test("edits a 50 MiB file on which a simple search would be quadratic", () => {
  const needle = `${"a".repeat(50_000)}b${"a".repeat(50_000)}`;
  const before = Buffer.alloc(50 * 2 ** 20, "a");
  const after = edited(Buffer.concat([before, Buffer.from(needle)]), needle, "!");
  expect(after.equals(Buffer.concat([before, Buffer.from("!")]))).toBe(true);
});

const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 30 });
const seeded = { seed: 7, numRuns: 1000 };

test("replacing all is split and join", () => {
  const text = textOf("a", "b", "\n", " ", "$&", "é");
  const short = text.map((value) => value.slice(0, 3));
  fc.assert(
    fc.property(text, short, text, text, (head, oldText, tail, newText) => {
      fc.pre(oldText !== "" && oldText !== newText);
      const file = head + oldText + tail;
      expect(edited(file, oldText, newText, true).toString()).toBe(file.split(oldText).join(newText));
    }),
    seeded,
  );
});

test("whatever drifts, only the changed line's bytes change", () => {
  const junk = fc.uint8Array({ min: 1 }).map((bytes) => Buffer.concat([bytes, Buffer.from("\n")]));
  const blanks = textOf(" ", "\t");
  const line = fc.tuple(blanks, fc.constantFrom('"', "“", "”"), blanks, fc.constantFrom("\n", "\r\n"));
  fc.assert(
    fc.property(junk, line, line, line, junk, (head, first, second, third, tail) => {
      const spell = ([indent, quote, trail, ending]: string[], word: string) =>
        Buffer.from(`${indent}${word}${quote}${trail}${ending}`);
      const around = (middle: Buffer) =>
        Buffer.concat([head, spell(first, "one"), middle, spell(third, "three"), tail]);
      const result = edited(around(spell(second, "two")), 'one"\ntwo"\nthree"\n', 'one"\nthree"\n');
      expect(result).toEqual(around(Buffer.alloc(0)));
    }),
    seeded,
  );
});
