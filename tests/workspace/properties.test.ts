import { createHash } from "node:crypto";
import {
  appendFileSync,
  chmodSync,
  lstatSync,
  mkdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { at, git, listing, namesOf, sh, write } from "./files.ts";
import { folder, localVolume, startRun, startSession, useRig } from "./rig.ts";

useRig();

const numRuns = (usual: number) => Number(process.env.PROPERTY_RUNS ?? usual);
const noise = (length: number, seed: string) => createHash("shake256", { outputLength: length }).update(seed).digest();

const name = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom("a", "b", "c.txt") },
  {
    weight: 1,
    arbitrary: fc.constantFrom("two words", "caf\xc3\xa9", "\xff\xfe", 'q"\\', "new\nline", "-f", "A", "*"),
  },
);
const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((parts) => parts.join("/"));
const contents: Record<string, Buffer> = {
  empty: Buffer.alloc(0),
  unix: Buffer.from("one\ntwo\nthree\nfour\nfive\n"),
  windows: Buffer.from("\ufeffone\r\ntwo\r\n"),
  ident: Buffer.from("$Id: kept $\nno final newline"),
  binary: Buffer.concat([Buffer.of(0), noise(300, "binary")]),
  large: Buffer.concat(Array(80).fill(noise(16_000, "large"))),
};
const kind = <Kind extends string>(value: Kind) => fc.constant(value);
const pick = fc.nat(50);
const writing = fc.record({ kind: kind("write"), path, content: fc.constantFrom(...Object.keys(contents)) });
const edit = fc.oneof(
  { weight: 3, arbitrary: writing },
  fc.record({ kind: kind("link"), path, target: fc.constantFrom("a", "../b", "/etc", "\xff") }),
  { weight: 2, arbitrary: fc.record({ kind: kind("move"), pick, depth: fc.nat(2), path }) },
  fc.record({ kind: kind("remove"), pick, depth: fc.nat(2) }),
  fc.record({ kind: kind("chmod"), pick }),
  fc.record({ kind: kind("append"), pick }),
  fc.record({ kind: kind("nest"), path }),
);
type Edit = typeof edit extends fc.Arbitrary<infer Value> ? Value : never;

/** Frees `path`, turning any file above it into a folder. */
function clear(root: string, path: string) {
  const parts = path.split("/");
  for (let depth = 1; depth < parts.length; depth++) {
    const parent = at(root, parts.slice(0, depth).join("/"));
    const stats = lstatSync(parent, { throwIfNoEntry: false });
    if (stats?.isDirectory()) continue;
    if (stats) unlinkSync(parent);
    mkdirSync(parent);
  }
  rmSync(at(root, path), { recursive: true, force: true });
  return at(root, path);
}

function apply(root: string, edit: Edit) {
  if (edit.kind === "write") return writeFileSync(clear(root, edit.path), contents[edit.content]!);
  if (edit.kind === "link") return symlinkSync(Buffer.from(edit.target, "latin1"), clear(root, edit.path));
  if (edit.kind === "nest") {
    writeFileSync(clear(root, `${edit.path}/inner`), "nested\n");
    return renameSync(
      `${sh(folder(), "git init -q --template= && pwd").trim()}/.git`,
      clear(root, `${edit.path}/.git`),
    );
  }
  const names = namesOf(root).filter((name) => name !== ".gitattributes");
  const chosen = names[edit.pick % names.length];
  if (!chosen) return;
  if (edit.kind === "chmod" || edit.kind === "append") {
    const stats = lstatSync(at(root, chosen));
    if (!stats.isFile()) return;
    return edit.kind === "chmod"
      ? chmodSync(at(root, chosen), stats.mode ^ 0o111)
      : appendFileSync(at(root, chosen), "+\n");
  }
  const source = chosen
    .split("/")
    .slice(0, edit.depth + 1)
    .join("/");
  if (edit.kind === "remove") return rmSync(at(root, source), { recursive: true });
  const nested = edit.path.startsWith(`${source}/`) || `${source}/`.startsWith(`${edit.path}/`);
  if (nested) renameSync(at(root, source), at(root, "moving"));
  renameSync(at(root, nested ? "moving" : source), clear(root, edit.path));
}

test("checkpoints, the patch and a rollback each give the tree", { timeout: 600_000 }, async () => {
  const edits = fc.array(edit, { minLength: 1, maxLength: 5 });
  const property = fc.asyncProperty(
    fc.array(edit, { minLength: 5, maxLength: 10 }),
    fc.array(fc.record({ edits, killed: fc.nat(4).map((n) => n === 0) }), { minLength: 2, maxLength: 5 }),
    edits,
    async (first, steps, lost) => {
      const user = folder({ ".gitattributes": "* text=auto eol=crlf ident\n*.txt text filter=missing\n" });
      for (const edit of first) apply(user, edit);
      // A snapshot leaves out a nested repository whose path is not UTF-8.
      sh(user, `find . -path "*$(printf '\\377')*" -name .git -prune -exec rm -r {} +`);
      const base = listing(user);
      const { session, volume, workspace, root, step } = await startRun(user);
      expect(listing(root)).toEqual(base);

      for (const { edits, killed } of steps) {
        for (const edit of edits) apply(root, edit);
        if (killed) await volume.replaceToolbox();
        await step();
      }
      const tree = listing(root);
      expect(listing(await session.replay())).toEqual(tree);

      const { changedFiles, artifacts } = await workspace.finish();
      expect(session.events.at(-1)).toMatchObject({ call_id: null, artifact: null });
      const changed = Object.keys({ ...base, ...tree }).filter((name) => base[name] !== tree[name]);
      expect(changedFiles).toEqual(changed.sort().map((name) => Buffer.from(name, "latin1").toString()));

      // As in a clean checkout, no folder is left that the patch knows nothing of.
      sh(user, "find . -name .git -prune -exec rm -r {} +; find . -mindepth 1 -type d -empty -delete");
      // The patch is of raw bytes, so git is told not to convert them on its way to the files.
      git(user, "init", "-q");
      write(user, { ".git/info/attributes": "* -text -eol -ident -filter\n" });
      git(user, "apply", "--allow-empty", "--whitespace=nowarn", await session.fetch(artifacts[0]!));
      expect(listing(user)).toEqual(tree);

      for (const edit of lost) apply(root, edit);
      volume.takeCalls();
      await session.open(volume);
      expect(listing(root)).toEqual(tree);
      expect(volume.takeCalls()).toEqual(["restoreWorkspace"]);
    },
  );
  await fc.assert(property, { seed: 4, numRuns: numRuns(15), endOnFailure: true });
});

test("a restore after a survey leaves what one without it leaves", { timeout: 600_000 }, async () => {
  const edits = fc.array(edit, { maxLength: 4 });
  const rules = fc.constantFrom("", "", "a\n", "b/\n", "c.txt\n");
  const round = fc.record({ kept: edits, lost: edits, theirs: edits, rules, isNew: fc.boolean() });
  const everything = (root: string) => sh(root, "find . -name .git -print -prune -o -print | sort | od -c");
  const property = fc.asyncProperty(
    fc.array(edit, { minLength: 5, maxLength: 10 }),
    fc.array(round, { minLength: 2, maxLength: 2 }),
    async (first, rounds) => {
      const user = folder({ "still/there": "" });
      const change = (root: string, edits: Edit[]) => {
        for (const edit of edits) if (root !== user || edit.kind !== "nest") apply(root, edit);
      };
      change(user, first);
      const [surveyed, plain] = [localVolume(), localVolume()];
      let session = await startSession(user, ["b/a"]);
      const openBoth = async () => {
        await session.open(plain);
        return session.open(surveyed);
      };
      let workspace = await openBoth();
      for (const { kept, lost, theirs, rules, isNew } of rounds) {
        for (const volume of [surveyed, plain]) change(volume.workspace, kept);
        await workspace.capture("call");
        await workspace.stored();
        for (const volume of [surveyed, plain]) change(volume.workspace, lost);
        change(user, theirs);
        writeFileSync(clear(user, ".gitignore"), rules);
        await surveyed.survey();
        if (isNew) session = await startSession(user, ["b/a"]);
        else await session.followUp({ snapshot: theirs.length > 0 });
        workspace = await openBoth();
        expect(surveyed.takeCalls()).not.toContain("wipeWorkspace");
        expect(listing(surveyed.workspace)).toEqual(listing(plain.workspace));
        expect(everything(surveyed.workspace)).toEqual(everything(plain.workspace));
      }
      // The survey's watches go on: a full look finds nothing that they missed.
      for (const name of namesOf(surveyed.workspace)) rmSync(at(surveyed.workspace, name));
      await workspace.capture("call");
      expect(await workspace.captureIfChanged()).toEqual([]);
      await workspace.stored();
      expect(namesOf(await session.replay())).toEqual([]);
    },
  );
  await fc.assert(property, { seed: 7, numRuns: numRuns(5), endOnFailure: true });
});

test("what is covered is what git would add", { timeout: 600_000 }, async () => {
  const patterns = [
    "a",
    "a/",
    "/a",
    "!a",
    "!a/",
    "*",
    "!*/",
    "*.o",
    "!x.o",
    "b/**",
    "**/b",
    "a/b",
    "!a/b",
    "a/*",
    "X.O",
    "?.o",
    "é",
    "# a",
    "",
  ];
  const rules = fc.record({
    folder: fc.constantFrom("", "a/", "b/", "a/b/"),
    lines: fc.array(fc.constantFrom(...patterns), { maxLength: 4 }),
    style: fc.constantFrom(["", "\n"], ["\ufeff", "\r\n"]),
  });
  const folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "b/b/", "a/b/a/", "é/"];
  const session = await startSession(null);
  const volume = localVolume();
  const root = volume.workspace;
  const saveArtifact = async (name: string, kind: any) => ({ name, kind, size: 0, sha256: "" });
  const workspace = await session.open(volume, { saveArtifact });
  write(root, Object.fromEntries(folders.flatMap((at) => ["x.o", "é.o", "y"].map((name) => [at + name, name]))));
  const property = fc.asyncProperty(rules, async ({ folder, lines, style: [start, end] }) => {
    write(root, { [`${folder}.gitignore`]: start + lines.join(end) });
    await workspace.capture("call");
    const { changedFiles } = await workspace.finish();
    expect(session.events.at(-1)).toMatchObject({ call_id: null, files: 0 });
    const wanted = Buffer.from(git(root, "ls-files", "-z", "--others", "--exclude-standard"), "latin1").toString();
    expect(changedFiles).toEqual(wanted.split("\0").slice(0, -1));
  });
  await fc.assert(property, { seed: 2, numRuns: numRuns(60), endOnFailure: true });
});
