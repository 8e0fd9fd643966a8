import { rmdirSync } from "node:fs";
import type { FileVersion } from "../../../protocol/changeset.ts";
import { ensureFolder, foldersOf, isClosedToUs, isGone, namesIn, onDisk, removeTree, statOf } from "./disk.ts";
import type { GitContext } from "./git.ts";
import { type Base, changesBetween } from "./listing.ts";
import type { Scanner } from "./scanner.ts";
import type { StatCache } from "./stat-cache.ts";
import type { Store } from "./store.ts";

/** How an unused volume differs from its base, found before a session asks, so that a restore looks only there. */
export class Survey {
  private constructor(
    private readonly root: string,
    readonly scanner: Scanner,
    private commit: string,
    private base: Base,
    /** Any other file is on the disk as the base has it, or is in neither. */
    readonly doubtful: Set<string>,
    /** Whether each folder of the base is open to us, and holds nothing that the base lacks. */
    private readonly isTidy: Map<string, boolean>,
  ) {}

  /** `scanner` is new, and knows the files of `base`. */
  static async take(root: string, scanner: Scanner, cache: StatCache, commit: string, base: Base): Promise<Survey> {
    const doubtful = new Set([...base.keys(), ...cache.paths()]);
    await scanner.refresh((path, stats) => {
      if (stats && cache.matches(path, stats, base.get(path) ?? null)) doubtful.delete(path);
      else doubtful.add(path);
    });
    const folders = foldersOf(base.keys());
    const belongs = (path: string) => base.has(path) || folders.has(path);
    const isTidy = new Map([...folders].map((folder) => [folder, holdsOnly(root, folder, belongs)]));
    return new Survey(root, scanner, commit, base, doubtful, isTidy);
  }

  /** Moves on to another base, and gives it; undefined if the packs no longer hold the one before. */
  async rebase(context: GitContext, store: Store, commit: string): Promise<Base | undefined> {
    if (commit === this.commit) return this.base;
    const changes = await changesBetween(context, store, this.commit, commit);
    if (!changes) return undefined;
    const base = new Map(this.base);
    for (const [path, version] of changes) {
      this.doubtful.add(path);
      if (version) base.set(path, version);
      else base.delete(path);
    }
    for (const folder of this.scanner.rebase(base)) this.doubtful.add(folder);
    this.commit = commit;
    this.base = base;
    return base;
  }

  /** Removes all but the wanted files. `suspects` has the doubtful paths, and any that is wanted unlike the base's. */
  keepOnly(wanted: (path: string) => FileVersion | null, suspects: Iterable<string>) {
    const untidy = [...this.isTidy].flatMap(([folder, tidy]) => (tidy ? [] : `${folder}/`));
    const entered = foldersOf([...suspects, ...untidy]);
    const sweep = (prefix: string) => {
      ensureFolder(`${this.root}/${prefix}`.slice(0, -1));
      for (const name of namesIn(`${this.root}/${prefix}`)) {
        const path = prefix + name;
        const place = `${this.root}/${path}`;
        if (entered.has(path) && statOf(place)?.isDirectory()) {
          sweep(`${path}/`);
          if (namesIn(place).length === 0) rmdirSync(onDisk(place));
        } else if (!wanted(path) && (entered.has(path) || !this.isTidy.has(path))) removeTree(place);
      }
    };
    sweep("");
  }
}

function holdsOnly(root: string, folder: string, belongs: (path: string) => boolean): boolean {
  try {
    const stats = statOf(`${root}/${folder}`);
    if (!stats?.isDirectory() || (stats.mode & 0o700) !== 0o700) return false;
    return namesIn(`${root}/${folder}`).every((name) => belongs(`${folder}/${name}`));
  } catch (error) {
    if (isGone(error) || isClosedToUs(error)) return false;
    throw error;
  }
}
