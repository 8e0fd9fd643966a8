import { posix } from "node:path";
import { pipeline } from "node:stream/promises";
import type Docker from "dockerode";
import { type Header, pack } from "tar-stream";
import { GiB } from "../../../protocol/limits.ts";
import { Spool } from "../../workspace/spool.ts";
import type { CopyStep } from "../builder.ts";
import { buildLimits } from "../limits.ts";
import type { Placement } from "../wildcards.ts";
import { type Entry, idIn, statIn } from "./entries.ts";

async function ownerIn(container: Docker.Container, written: string | undefined): Promise<Partial<Header>> {
  if (!written) return {};
  const [user = "", group] = written.split(":");
  const uid = await idIn(container, "passwd", user);
  return { uid, gid: group ? await idIn(container, "group", group) : uid };
}

/** Puts entries into a container that is not running, as one plain archive. */
export async function copyInto(
  container: Docker.Container,
  step: CopyStep,
  entries: AsyncIterable<Entry>,
  signal: AbortSignal,
) {
  const owner = await ownerIn(container, step.owner);
  const archive = pack();
  /** Whether each folder was there before this step. */
  const folders = new Map([["/", true]]);

  async function exists(path: string): Promise<boolean> {
    const found = await statIn(container, path);
    return Boolean(found?.target ? (await statIn(container, found.target))?.isFolder : found?.isFolder);
  }

  async function write(path: string, header: Partial<Header>, content: Entry["content"] = []) {
    const entry = archive.entry({ ...header, ...owner, name: `.${path}` });
    if (header.type === "file") await pipeline(content, entry as unknown as NodeJS.WritableStream, { signal });
    else entry.end(undefined);
  }

  /** One that is there is left as it is: it may be a link, as /bin often is. */
  async function ensureFolder(path: string, header?: Partial<Header>): Promise<boolean> {
    const known = folders.get(path);
    if (known !== undefined) return known;
    const existed = (await ensureFolder(posix.dirname(path))) && (await exists(path));
    folders.set(path, existed);
    if (!existed) await write(path, header ?? { type: "directory", mode: 0o755 });
    return existed;
  }

  async function fill() {
    const destination = posix.resolve(step.destination);
    const isFolder = step.destination.endsWith("/") || (await exists(destination));
    const pathOf = ({ below, named }: Placement) =>
      named && !isFolder ? destination : posix.resolve(destination, below);
    if (isFolder) await ensureFolder(destination);
    let bytes = 0;
    for await (const entry of entries) {
      signal.throwIfAborted();
      const { header, content, repeats } = entry;
      const path = pathOf(entry);
      bytes += header.size ?? 0;
      if (bytes > buildLimits.copyBytes) throw new Error(`it copies more than ${buildLimits.copyBytes / GiB} GiB`);
      const changed = { ...header, ...(step.mode !== undefined && { mode: step.mode }) };
      if (header.type === "directory") await ensureFolder(path, changed);
      else {
        await ensureFolder(posix.dirname(path));
        await write(path, repeats ? { ...changed, linkname: `.${pathOf(repeats)}` } : changed, content);
      }
    }
    archive.finalize();
  }

  // The engine answers no question about a container while it unpacks into it, so the archive is made whole first.
  const spool = await Spool.filled(async (input) => {
    const filling = fill().catch((error) => archive.destroy(error));
    await pipeline(archive as AsyncIterable<Uint8Array>, input).finally(() => filling);
  });
  try {
    await container.putArchive(spool.stream(), { path: "/", noOverwriteDirNonDir: true, abortSignal: signal } as {
      path: string;
    });
  } finally {
    await spool.discard();
  }
}
