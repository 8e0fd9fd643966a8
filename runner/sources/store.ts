import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { deflateSync } from "node:zlib";
import { replaceFile } from "../../protocol/files.ts";
import { DAY_MS } from "../../protocol/limits.ts";
import { type GitOptions, isolatedEnvironment } from "./git.ts";

/** How long a store, or anything in it, is kept unused. */
export const KEEP_MS = 30 * DAY_MS;
/** A store that was touched this recently may be in use. */
export const IN_USE_MS = 60 * 60_000;

const onWindows = process.platform === "win32";
const CONFIG = `[core]
repositoryformatversion = 0
filemode = ${!onWindows}
longpaths = true
[pack]
useBitmaps = false
`;

/** A git repository of our own: the shadow of a user's tree, or the mirror of a URL. No sandbox writes to it. */
export class Store {
  readonly git: GitOptions;

  /** Makes it, if need be, with no process and no lock. `files` are written once, before it counts as made. */
  constructor(
    readonly path: string,
    files: Record<string, string> = {},
  ) {
    this.git = { cwd: path, env: isolatedEnvironment(path) };
    if (existsSync(join(path, "HEAD"))) {
      utimesSync(path, new Date(), new Date());
      return;
    }
    for (const folder of ["objects", "refs"]) mkdirSync(join(path, folder), { recursive: true, mode: 0o700 });
    for (const [name, text] of Object.entries({ ...files, config: CONFIG, HEAD: "ref: refs/heads/none\n" })) {
      this.write(name, text);
    }
  }

  /** Readers see the old file or the new one, never a part. */
  write(name: string, content: string | Uint8Array) {
    const target = join(this.path, name);
    const scratch = this.scratch();
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(scratch, content);
    replaceFile(scratch, target);
  }

  /** A path that nothing else uses. What a crash leaves there is swept later. */
  scratch(): string {
    mkdirSync(join(this.path, "scratch"), { recursive: true });
    return join(this.path, "scratch", randomUUID());
  }

  writeObject(type: "blob" | "commit", content: Uint8Array): string {
    const object = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
    const id = createHash("sha1").update(object).digest("hex");
    this.write(looseName(id), deflateSync(object, { level: 1 }));
    return id;
  }

  /** The same tree and parent always give the same commit. */
  commitSnapshot(tree: string, head: string | null): string {
    const who = "Drydock <drydock@localhost> 0 +0000";
    const parent = head ? `parent ${head}\n` : "";
    return this.writeObject(
      "commit",
      Buffer.from(`tree ${tree}\n${parent}author ${who}\ncommitter ${who}\n\nSnapshot\n`),
    );
  }
}

export const looseName = (id: string) => join("objects", id.slice(0, 2), id.slice(2));

export const namesIn = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);

export function removeOlder(folder: string, ageMs: number) {
  for (const name of namesIn(folder)) {
    const stat = statSync(join(folder, name), { throwIfNoEntry: false });
    if (stat && Date.now() - stat.mtimeMs > ageMs) rmSync(join(folder, name), { recursive: true, force: true });
  }
}
