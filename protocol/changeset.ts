import { createHash } from "node:crypto";
import { ByteReader } from "./byte-reader.ts";
import { DrydockError } from "./errors.ts";
import { sizeLimits } from "./limits.ts";

/*
 * The format of a `checkpoint` artifact. Numbers are big-endian.
 *
 *   "drydock-changes" version:1
 *   ( pathLength:2  mode:2 id:20  mode:2 id:20  size:6  path  bytes )*     before, then after; mode 0 is "absent"
 *   an entry header of zeros
 *
 * An `after` mode of 1 is "absent" too, for a file that is still on the disk but has become ignored.
 */
const MAGIC = Buffer.from("drydock-changes");
const VERSION = 1;
const IGNORED = 1;
const AT = { before: 2, after: 24, size: 46, end: 52 };

export const changesetLimits = {
  entries: 2 * sizeLimits.treeFiles,
  contentBytes: sizeLimits.treeBytes,
  pathBytes: 4095,
} as const;

export const fileModes = ["100644", "100755", "120000"] as const;
export type FileMode = (typeof fileModes)[number];

/** `id` is git's blob id of the raw bytes. The bytes of a symlink are its target. */
export interface FileVersion {
  mode: FileMode;
  id: string;
}

export const sameVersion = (a: FileVersion | null, b: FileVersion | null) => a?.id === b?.id && a?.mode === b?.mode;

export interface Change {
  /** Relative to the root, and not always UTF-8. */
  path: Buffer;
  before: FileVersion | null;
  after: FileVersion | null;
  /** It reads as deleted only because an ignore rule now leaves it out. */
  ignored?: true | undefined;
  /** The length and the bytes of `after`; none for a deletion. */
  size: number;
  content: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/** Feed it exactly `size` bytes; its hex digest is their blob id. */
export const blobHash = (size: number) => createHash("sha1").update(`blob ${size}\0`);
export const blobId = (bytes: Uint8Array) => blobHash(bytes.length).update(bytes).digest("hex");

/** Deletions go first, so that a file can take the place of a folder. Each `content` is read only in its turn. */
export async function* writeChangeset(changes: readonly Change[]): AsyncGenerator<Uint8Array> {
  yield Buffer.concat([MAGIC, Buffer.of(VERSION)]);
  for (const change of [...changes.filter(({ after }) => !after), ...changes.filter(({ after }) => after)]) {
    const header = Buffer.alloc(AT.end);
    header.writeUInt16BE(change.path.length);
    for (const side of ["before", "after"] as const) {
      const version = change[side];
      if (!version) continue;
      header.writeUInt16BE(Number.parseInt(version.mode, 8), AT[side]);
      header.write(version.id, AT[side] + 2, "hex");
    }
    if (change.ignored) header.writeUInt16BE(IGNORED, AT.after);
    header.writeUIntBE(change.size, AT.size, 6);
    yield Buffer.concat([header, change.path]);
    yield* change.content;
  }
  yield Buffer.alloc(AT.end);
}

/**
 * Safe on hostile input. Read a change's `content` before asking for the next change, or leave it to be skipped.
 * It is checked against `after.id` either way, and throws in place of ending: use no bytes until it has ended.
 * No path has an empty, `.`, `..` or `.git` part, but one may still lead through a symlink.
 */
export async function* readChangeset(source: AsyncIterable<Uint8Array>): AsyncGenerator<Change> {
  const input = new ByteReader(source, () => damaged("it is cut short"));
  try {
    checkFormat(await input.exactly(MAGIC.length + 1));
    let contentBytes = 0;
    let pastDeletions = false;
    for (let entries = 1; ; entries++) {
      const header = await input.exactly(AT.end);
      if (header.every((byte) => byte === 0)) break;
      const { pathLength, before, after, ignored, size } = parseHeader(header);
      if (!after && pastDeletions) throw damaged("a deletion follows a write");
      pastDeletions = after !== null;
      contentBytes += size;
      if (entries > changesetLimits.entries || contentBytes > changesetLimits.contentBytes) throw tooLarge();
      const path = await input.exactly(pathLength);
      if (!isTreePath(path.toString("latin1"))) throw damaged("a path leaves the tree or enters a .git folder");
      const chunks = verified(input, size, after);
      // With no `return`, a consumer that stops early leaves the rest to be skipped below.
      const content = { [Symbol.asyncIterator]: () => ({ next: () => chunks.next() }) };
      yield { path, before, after, ignored, size, content };
      for await (const _skipped of chunks);
    }
    if ((await input.upTo(1)).length > 0) throw damaged("bytes follow its end");
  } finally {
    await input.close();
  }
}

export const isTreePath = (path: string) => !/\0|(^|\/)(\.{0,2}|\.git)(\/|$)/i.test(path);

function checkFormat(start: Buffer) {
  if (!start.subarray(0, MAGIC.length).equals(MAGIC)) throw damaged("it does not start like one");
  const version = start[MAGIC.length];
  if (version === VERSION) return;
  throw new DrydockError(
    "invalid",
    `This checkpoint has format ${version}, and this installation reads format ${VERSION}. Upgrade Drydock.`,
  );
}

function parseHeader(header: Buffer) {
  const pathLength = header.readUInt16BE();
  const before = parseVersion(header, AT.before);
  const ignored = header.readUInt16BE(AT.after) === IGNORED || undefined;
  const after = ignored ? null : parseVersion(header, AT.after);
  const size = header.readUIntBE(AT.size, 6);
  if (pathLength > changesetLimits.pathBytes) throw damaged("a path is too long");
  if (!after && (!before || size > 0)) throw damaged("an entry is neither a write nor a deletion");
  if (after?.mode === "120000" && (size === 0 || size > changesetLimits.pathBytes)) {
    throw damaged("a symlink's target is empty or too long");
  }
  return { pathLength, before, after, ignored, size };
}

function parseVersion(header: Buffer, at: number): FileVersion | null {
  const octal = header.readUInt16BE(at).toString(8);
  if (octal === "0") return null;
  const mode = fileModes.find((known) => known === octal);
  if (!mode) throw damaged(`${octal} is not the mode of a file or a symlink`);
  return { mode, id: header.toString("hex", at + 2, at + 22) };
}

async function* verified(input: ByteReader, size: number, version: FileVersion | null) {
  if (!version) return;
  const hash = blobHash(size);
  for await (const chunk of input.chunks(size)) {
    hash.update(chunk);
    yield chunk;
  }
  if (hash.digest("hex") !== version.id) throw damaged("a file's bytes do not match its id");
}

const damaged = (why: string) =>
  new DrydockError("invalid", `A checkpoint is damaged: ${why}. Start a new session from your own copy of the files.`);

const tooLarge = () =>
  new DrydockError(
    "too_large",
    `One step changed more than ${changesetLimits.entries} files or ${changesetLimits.contentBytes} bytes. List generated files in .gitignore.`,
  );
