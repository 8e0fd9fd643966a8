import { lstatSync, readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../protocol/errors.ts";
import { extensionLimits, isLitter } from "../../protocol/extension-files.ts";
import type { Entry, Source } from "../../protocol/extensions/place.ts";
import { parentOf } from "../../protocol/tree-paths.ts";

/** Ends a walk that has strayed, through a link, into something huge. */
const MOST_VISITED = 10 * extensionLimits.packFiles;

/** A folder's files. A cloned repository could link to any file, so only a user's links count. */
export class Folder implements Source {
  /** Every path that has been listed. */
  readonly asked = new Set<string>();
  readonly problems = new Set<string>();
  private readonly listed = new Map<string, (Entry & { stamp: string })[]>();
  private readonly folders = new Map<string, boolean>();
  private visited = 0;

  constructor(
    readonly root: string,
    private readonly whose: "user" | "project",
  ) {}

  show(path: string): string {
    return join(this.root, path);
  }

  async list(paths: string[]): Promise<Entry[]> {
    return paths.flatMap((path) => this.walk(path));
  }

  async read(entries: Entry[]): Promise<Buffer[]> {
    return entries.map(({ path }) => {
      try {
        return readFileSync(this.show(path));
      } catch (error) {
        this.problems.add(`${this.show(path)} cannot be read: ${messageOf(error)}`);
        return Buffer.of();
      }
    });
  }

  /** Differs once any file at or below these paths has changed. Empty if there is none. */
  stamp(paths: Iterable<string>): string {
    return [...paths].flatMap((path) => this.walk(path).map(({ stamp }) => stamp)).join("\n");
  }

  private walk(top: string): (Entry & { stamp: string })[] {
    const known = this.listed.get(top);
    if (known) return known;
    const entries: (Entry & { stamp: string })[] = [];
    const visit = (path: string, depth: number, isFolder = false) => {
      if (++this.visited > MOST_VISITED) throw new Error(`it has over ${MOST_VISITED} files`);
      const stats = isFolder ? undefined : this.statOf(path);
      if (stats?.isFile()) {
        const stamp = `${path} ${stats.ino} ${stats.size} ${stats.ctimeMs}`;
        entries.push({ path, size: stats.size, executable: (stats.mode & 0o100) !== 0, stamp });
      } else if ((isFolder || stats?.isDirectory()) && depth < extensionLimits.depth) {
        const below = readdirSync(`${this.root}/${path}`, { withFileTypes: true }).filter(
          ({ name }) => !isLitter(name),
        );
        for (const each of below.sort((a, b) => (a.name < b.name ? -1 : 1)))
          visit(path === "." ? each.name : `${path}/${each.name}`, depth + 1, each.isDirectory());
      }
    };
    try {
      if (this.isInFolder(top)) visit(top, 0);
    } catch (error) {
      this.problems.add(`The rest of ${this.show(top)} was skipped: ${messageOf(error)}.`);
    }
    this.asked.add(top);
    this.listed.set(top, entries);
    return entries;
  }

  /** Most paths of a layout share a folder that is not there, so each is looked at once. */
  private isInFolder(path: string): boolean {
    const folder = parentOf(path);
    if (folder && !this.folders.has(folder))
      this.folders.set(folder, this.isInFolder(folder) && this.statOf(folder)?.isDirectory() === true);
    return this.folders.get(folder) ?? true;
  }

  private statOf(path: string): Stats | undefined {
    const stats = (this.whose === "user" ? statSync : lstatSync)(`${this.root}/${path}`, { throwIfNoEntry: false });
    if (stats?.isSymbolicLink())
      this.problems.add(`${this.show(path)} was skipped: it is a symlink. Put the file itself there.`);
    return stats;
  }
}
