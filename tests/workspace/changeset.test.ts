import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { blobId, type Change, fileModes, readChangeset, writeChangeset } from "../../protocol/changeset.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { foldWorkspace } from "../../protocol/workspace-state.ts";

const old = { mode: "100644", id: "a".repeat(40) } as const;
const written = (path: string, bytes: Uint8Array = Buffer.from("x"), mode: any = "100644"): Change => ({
  path: Buffer.from(path, "latin1"),
  before: null,
  after: { mode, id: blobId(bytes) },
  size: bytes.length,
  content: [bytes],
});
const deleted = (path: string): Change => ({ ...written(path), before: old, after: null, size: 0, content: [] });
const encode = (changes: Change[]) => buffer(writeChangeset(changes));

async function decode(bytes: Buffer, chunkSize = bytes.length) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunkSize) chunks.push(bytes.subarray(at, at + chunkSize));
  const changes = [];
  for await (const change of readChangeset(Readable.from(chunks))) {
    changes.push({ ...change, content: await buffer(Readable.from(change.content)) });
  }
  return changes;
}

const paths = fc.constantFrom("a", "a/b", "\xff\xfe", "new\nline", "...", ".gitignore");
const changes = fc.array(
  fc.oneof(
    paths.map(deleted),
    fc.tuple(paths, fc.uint8Array({ minLength: 1 }), fc.constantFrom(...fileModes)).map((args) => written(...args)),
  ),
);

test("a blob id is git's", () => {
  expect(blobId(Buffer.from("hello\n"))).toBe("ce013625030ba8dba906f756967f9e9ca394464a");
});

test("a changeset reads back, deletions first, however it is cut into chunks", async () => {
  const property = fc.asyncProperty(changes, fc.integer({ min: 1, max: 99 }), async (given, chunkSize) => {
    const ordered = given.toSorted((a, b) => Number(a.after !== null) - Number(b.after !== null));
    const expected = ordered.map((change) => ({ ...change, content: Buffer.concat(change.content as Buffer[]) }));
    expect(await decode(await encode(given), chunkSize)).toEqual(expected);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("every cut is refused, and no changed byte gives content that misses its id", async () => {
  const bytes = await encode([deleted("gone"), written("a/b", Buffer.from("content"))]);
  for (let at = 0; at < bytes.length; at++) {
    await expect(decode(bytes.subarray(0, at))).rejects.toThrow("cut short");
    const changed = Buffer.from(bytes);
    changed[at]! ^= 0x81;
    const result = await decode(changed).catch((error) => error);
    if (result instanceof DrydockError) continue;
    expect(result[1].content.toString()).toBe("content");
  }
});

test.each(["", "/etc/passwd", "../a", "a/../b", "a//b", "a/", "./a", ".git/config", "a/.GIT/hooks/x", "a\0b"])(
  "the path %j is refused",
  async (path) => {
    await expect(decode(await encode([written(path)]))).rejects.toThrow("a path leaves the tree");
  },
);

test.each([
  ["not the mode of a file", [written("a", Buffer.from("x"), "160000")]],
  ["a path is too long", [written("a".repeat(5000))]],
  ["target is empty or too long", [written("a", Buffer.alloc(5000, 97), "120000")]],
  ["changed more than", [{ ...written("a"), size: 2 ** 40 }]],
  ["neither a write nor a deletion", [{ ...deleted("a"), before: null }]],
])("refused: %s", async (message, given) => {
  await expect(decode(await encode(given))).rejects.toThrow(message);
});

test("a newer format and trailing bytes are refused", async () => {
  const bytes = await encode([]);
  await expect(decode(Buffer.concat([bytes, Buffer.of(0)]))).rejects.toThrow("bytes follow its end");
  bytes["drydock-changes".length] = 2;
  await expect(decode(bytes)).rejects.toThrow(/format 2.*Upgrade/);
});

test("content that is skipped is still verified", async () => {
  const bytes = await encode([{ ...written("a"), content: [Buffer.from("y")] }]);
  const skim = async () => {
    for await (const _change of readChangeset(Readable.from([bytes])));
  };
  await expect(skim()).rejects.toThrow("do not match its id");
});

test("the fold keeps the checkpoints after the last snapshot, and a wait until a snapshot or the run's end", () => {
  const kinds = fc.array(fc.constantFrom("snapshot", "checkpoint", "unchanged", "awaiting", "prompt", "run_finished"));
  const property = fc.property(kinds, (log) => {
    const events: any[] = log.map((kind, index) => {
      if (kind === "unchanged") return { type: "checkpoint", artifact: null };
      const type = kind === "awaiting" ? "prompt" : kind;
      return { type, snapshot: index, artifact: { index }, awaits_snapshot: kind === "awaiting" };
    });
    const base = log.lastIndexOf("snapshot");
    expect(foldWorkspace(events)).toMatchObject({
      snapshot: base < 0 ? null : base,
      checkpoints: log.flatMap((kind, index) => (kind === "checkpoint" && index > base ? [{ index }] : [])),
      awaitsSnapshot: log.lastIndexOf("awaiting") > Math.max(base, log.lastIndexOf("run_finished")),
    });
  });
  fc.assert(property, { seed: 1 });
});
