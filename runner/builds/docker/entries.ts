import { posix } from "node:path";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import type Docker from "dockerode";
import { extract, type Header } from "tar-stream";
import { unlessMissing } from "../../engine/failures.ts";
import type { BuildRequest, PlannedFile } from "../builder.ts";
import { buildLimits } from "../limits.ts";
import { CopySource, type Placement } from "../wildcards.ts";

/** One thing to copy. Its content must be read before the next is asked for. */
export interface Entry extends Placement {
  header: Partial<Header>;
  content: AsyncIterable<Uint8Array> | Uint8Array[];
  /** For a hard link: the entry that it repeats. */
  repeats?: Placement | undefined;
}

const SYMLINK = 0o120000;
const MAX_LINK_BYTES = 4096;

export async function* contextEntries(
  files: PlannedFile[],
  readBlobs: BuildRequest["readBlobs"],
): AsyncGenerator<Entry> {
  const blobs = readBlobs(files.flatMap((file) => ("blob" in file ? file.blob : [])));
  const inline = (text: string) => ({ size: Buffer.byteLength(text), content: [Buffer.from(text)] });
  try {
    for (const file of files) {
      const { size, content } = "blob" in file ? (await blobs.next()).value : inline(file.text);
      if (file.mode !== SYMLINK) yield { ...file, header: { type: "file", mode: file.mode & 0o777, size }, content };
      else if (size > MAX_LINK_BYTES) throw new Error(`the link ${file.below} is too long`);
      else
        yield { ...file, header: { type: "symlink", mode: 0o777, linkname: `${await buffer(content)}` }, content: [] };
    }
  } finally {
    await blobs.return?.();
  }
}

/** What the engine says of a path in a container. `target` is where a symbolic link leads in the end. */
export async function statIn(container: Docker.Container, path: string) {
  const answer = await unlessMissing(container.infoArchive({ path })).catch((error) =>
    /not a directory|500/.test(String(error)) ? undefined : Promise.reject(error),
  );
  if (!answer) return undefined;
  answer.resume();
  const { mode, linkTarget } = JSON.parse(
    Buffer.from(answer.headers["x-docker-container-path-stat"], "base64").toString(),
  );
  // The top bit of Go's file mode.
  return { isFolder: mode >= 2 ** 31, target: linkTarget as string };
}

async function* archiveOf(container: Docker.Container, path: string) {
  const entries = extract();
  pipeline(await container.getArchive({ path }), entries as unknown as NodeJS.WritableStream, () => {});
  yield* entries;
}

export async function* imageEntries(container: Docker.Container, sources: string[]): AsyncGenerator<Entry> {
  let count = 0;
  for (const source of sources.map((written) => new CopySource(written))) {
    const root = `/${source.root}`;
    const found = await statIn(container, root);
    if (!found && source.hasWildcards) continue;
    if (!found) throw new Error(`${source.written} is not in that image`);
    const real = found.target || root;
    // An archive's names start with the last part of the path that was asked for.
    const pathOf = (name: string) => posix.join(root, real === "/" ? name : name.replace(/^[^/]*/, "."));
    for await (const entry of archiveOf(container, real)) {
      if (++count > buildLimits.copiedFiles) throw new Error(`it copies more than ${buildLimits.copiedFiles} files`);
      const { name, type, mode, uid, gid, size, mtime, linkname } = entry.header;
      const placement = source.place(pathOf(name), type === "directory");
      const repeats = type === "link" ? source.place(pathOf(linkname), false) : undefined;
      if (placement && type === "link" && !repeats)
        throw new Error(`${name} is a hard link to a file that is not copied`);
      if (placement && /^(file|directory|symlink|link)$/.test(type)) {
        yield {
          ...placement,
          header: { type, mode, uid, gid, size, mtime, linkname },
          content: entry as AsyncIterable<Uint8Array>,
          repeats,
        };
      }
      entry.resume();
    }
  }
}

/** The number of a user or a group, given by name or number. */
export async function idIn(container: Docker.Container, table: "passwd" | "group", name: string): Promise<number> {
  if (/^\d+$/.test(name)) return Number(name);
  if (name === "root") return 0;
  const path = `/etc/${table}`;
  for await (const entry of (await statIn(container, path)) ? archiveOf(container, path) : []) {
    if (entry.header.type !== "file" || entry.header.size > buildLimits.fileBytes) break;
    const lines = `${await buffer(entry as AsyncIterable<Uint8Array>)}`.split("\n");
    const id = lines.map((line) => line.split(":")).find(([known]) => known === name)?.[2];
    if (id) return Number(id);
  }
  throw new Error(`${name} is not in ${path}`);
}
