import { type Dirent, readdirSync, readFileSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { messageOf } from "../../protocol/errors.ts";
import { MiB } from "../../protocol/limits.ts";

const MAX_FILE_BYTES = 1 * MiB;
/** Nothing else is put into a command, so no name needs quoting. */
const PLAIN_NAME = /^\w[\w.-]*$/;

/** One folder of a repository. It is only ever read. */
export class Folder {
  constructor(
    private readonly root: string,
    /** Relative to the root. */
    readonly path: string,
    /** What a person should know, from every folder of the repository. */
    readonly notes: Set<string>,
  ) {}

  private sizeOf(name: string): number | undefined {
    try {
      const stat = statSync(join(this.root, this.path, name));
      return stat.isFile() ? stat.size : undefined;
    } catch {
      return undefined;
    }
  }

  /** The first of these files that is there. */
  find = (...names: string[]) => names.find((name) => this.sizeOf(name) !== undefined);

  /** Undefined if the file is missing. One that cannot be understood is noted, and then counts as missing. */
  read<Value>(name: string, parse: (text: string) => Value): Value | undefined {
    const size = this.sizeOf(name);
    if (size === undefined) return undefined;
    try {
      if (size > MAX_FILE_BYTES) throw new Error("it is larger than 1 MiB");
      const bytes = readFileSync(join(this.root, this.path, name));
      return parse(new TextDecoder().decode(bytes).replaceAll("\r\n", "\n"));
    } catch (error) {
      this.notes.add(`${posix.join(this.path, name)} was not used: ${messageOf(error).split("\n")[0]?.slice(0, 300)}`);
      return undefined;
    }
  }

  /** The first group of the pattern, in the file. */
  match = (name: string, pattern: RegExp) => this.read(name, (text) => pattern.exec(text)?.[1]);

  /** The plainly named folders in `name`. Links are not followed. */
  foldersIn(name = "."): Folder[] {
    let entries: Dirent[] = [];
    try {
      entries = readdirSync(join(this.root, this.path, name), { withFileTypes: true });
    } catch {
      // It is missing or unreadable, and so has nothing to offer.
    }
    const names = entries
      .filter((entry) => entry.isDirectory() && PLAIN_NAME.test(entry.name))
      .map((entry) => entry.name);
    return names.sort().map((child) => new Folder(this.root, posix.join(this.path, name, child), this.notes));
  }
}
