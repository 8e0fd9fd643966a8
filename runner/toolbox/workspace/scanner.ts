import type { FSWatcher, Stats } from "node:fs";
import { changesetLimits } from "../../../protocol/changeset.ts";
import { MiB, sizeLimits } from "../../../protocol/limits.ts";
import { nameOf, parentOf } from "../../../protocol/tree-paths.ts";
import { foldersOf, isClosedToUs, isGone, namesIn, readPlainFile, statOf } from "./disk.ts";
import { IgnoreRules } from "./ignore-rules.ts";
import { Watcher } from "./watcher.ts";

export const IGNORE_FILE = ".gitignore";
const IGNORE_FILE_BYTES = 8 * MiB;

/** Left out even with no .gitignore, unless the base has files in them. */
const GENERATED_FOLDERS = new Set(["node_modules", "__pycache__", ".venv"]);

/** Told of each covered file that may have changed. Null means that it is gone, or no longer covered. */
export type FileVisitor = (path: string, stats: Stats | null) => void;

class Folder {
  readonly files = new Set<string>();
  readonly folders = new Map<string, Folder>();
  inherited = IgnoreRules.none;
  rules = IgnoreRules.none;
  watch: FSWatcher | undefined;
  dropped = false;

  /** With a closing slash, or empty for the root. */
  constructor(readonly prefix: string) {}

  subfolder(name: string): Folder {
    const folder = this.folders.get(name) ?? new Folder(`${this.prefix}${name}/`);
    this.folders.set(name, folder);
    return folder;
  }
}

interface Pass {
  visit: FileVisitor;
  /** A folder may have been replaced by another of the same name, which the old watch does not see. */
  rewatch: boolean;
}

/** Follows the files that git would track. What it cannot read, it takes to be as it last knew it. */
export class Scanner {
  /** The file system's time when the last refresh began. */
  clock = 0;
  private readonly top = new Folder("");
  private baseFolders: Set<string>;
  private readonly watcher: Watcher;
  private dirty = new Map<Folder, Set<string>>();
  private rootChanged = true;
  private fileCount = 0;

  constructor(
    private readonly root: string,
    sentinelFolder: string,
    private base: ReadonlyMap<string, unknown>,
    known: Iterable<string>,
  ) {
    this.baseFolders = foldersOf(base.keys());
    let folder = this.top;
    for (const path of known) {
      const prefix = path.slice(0, path.lastIndexOf("/") + 1);
      if (prefix !== folder.prefix) {
        const parents = prefix.split("/").slice(0, -1);
        folder = parents.reduce((parent, name) => parent.subfolder(name), this.top);
      }
      folder.files.add(path.slice(prefix.length));
      this.fileCount++;
    }
    this.watcher = new Watcher(sentinelFolder);
    this.watcher.watch(parentOf(root), (name) => {
      this.rootChanged ||= name === nameOf(root);
    });
  }

  /** Visits what the watcher reported; or every file, the first time, when asked, and when events may be lost. */
  async refresh(visit: FileVisitor, { everything = false } = {}) {
    const { complete, clock } = await this.watcher.drain();
    const dirty = [...this.dirty].sort(([a], [b]) => a.prefix.length - b.prefix.length);
    const lost = !complete || this.rootChanged;
    this.clock = clock;
    this.dirty = new Map();
    this.rootChanged = false;
    const pass = { visit, rewatch: true };
    if (lost) return this.scanRoot(pass);
    for (const [folder, names] of dirty) {
      if (folder.dropped) continue;
      if (names.has(IGNORE_FILE)) this.scanFolder(folder, pass);
      else for (const name of names) this.scanEntry(folder, name, pass);
    }
    if (everything) this.scanRoot({ visit, rewatch: false });
  }

  get shareOfWatches() {
    return this.watcher.share;
  }

  /** Whether surely nothing has happened since the last refresh. After a no, events may be lost: close it. */
  async isUndisturbed(): Promise<boolean> {
    return (await this.watcher.drain()).complete && this.dirty.size === 0 && !this.rootChanged;
  }

  /** Has the next refresh visit these paths, as if the watcher had reported them. */
  suspect(paths: Iterable<string>) {
    for (const path of paths) {
      let folder = this.top;
      for (const name of path.split("/")) {
        const next = folder.prefix + name === path ? undefined : folder.folders.get(name);
        if (!next) {
          this.report(folder, name);
          break;
        }
        folder = next;
      }
    }
  }

  /** Gives the folders that came or went. The caller must `suspect` them, and the files that did. */
  rebase(base: ReadonlyMap<string, unknown>): string[] {
    const before = this.baseFolders;
    this.base = base;
    this.baseFolders = foldersOf(base.keys());
    return [...before, ...this.baseFolders].filter((path) => before.has(path) !== this.baseFolders.has(path));
  }

  close() {
    this.watcher.close();
  }

  private report(folder: Folder, name: string) {
    this.dirty.set(folder, (this.dirty.get(folder) ?? new Set<string>()).add(name));
  }

  private scanRoot(pass: Pass) {
    if (statOf(this.root)?.isDirectory()) this.scanFolder(this.top, pass);
    else throw new Error(`${this.root} is no longer a folder. Send a new prompt, which restores the last checkpoint.`);
  }

  private scanFolder(folder: Folder, pass: Pass) {
    const place = `${this.root}/${folder.prefix}`;
    // The watch comes before the listing, so that no change falls between them.
    if (pass.rewatch || !folder.watch) {
      this.watcher.retire(folder.watch);
      folder.watch = this.watcher.watch(place, (name) => this.report(folder, name));
    }
    let listed: string[] = [];
    try {
      listed = namesIn(place);
    } catch (error) {
      if (isClosedToUs(error)) return;
      if (!isGone(error)) throw error;
    }
    const patterns = listed.includes(IGNORE_FILE) ? readPlainFile(place + IGNORE_FILE, IGNORE_FILE_BYTES) : null;
    folder.rules = folder.inherited.with(folder.prefix, patterns);
    const present = new Set(listed);
    for (const known of [folder.files, folder.folders]) {
      for (const name of known.keys()) if (!present.has(name)) listed.push(name);
    }
    for (const name of listed) this.scanEntry(folder, name, pass);
  }

  private scanEntry(folder: Folder, name: string, pass: Pass) {
    const path = folder.prefix + name;
    if (/^\.git$/i.test(name) || path.length > changesetLimits.pathBytes) return;
    let stats: Stats | undefined;
    try {
      stats = statOf(`${this.root}/${path}`);
    } catch (error) {
      if (isClosedToUs(error)) return;
      if (!isGone(error)) throw error;
    }
    const rules = stats?.isDirectory() ? this.rulesInside(folder, name) : null;
    if (!rules) this.dropFolder(folder, name, pass);
    if (stats && this.coversFile(folder, path, stats)) {
      if (!folder.files.has(name) && ++this.fileCount > sizeLimits.treeFiles) throw tooManyFiles();
      folder.files.add(name);
      pass.visit(path, stats);
    } else {
      this.dropFile(folder, name, pass);
    }
    if (!rules) return;
    const subfolder = folder.subfolder(name);
    subfolder.inherited = rules;
    this.scanFolder(subfolder, pass);
  }

  private coversFile(folder: Folder, path: string, stats: Stats) {
    return (stats.isFile() || stats.isSymbolicLink()) && (this.base.has(path) || !folder.rules.ignores(path));
  }

  /** Null if nothing in that folder is covered. */
  private rulesInside(parent: Folder, name: string): IgnoreRules | null {
    const path = parent.prefix + name;
    const rules = parent.rules.inside(`${path}/`);
    if (this.baseFolders.has(path)) return rules;
    return rules === IgnoreRules.everything || GENERATED_FOLDERS.has(name) ? null : rules;
  }

  private dropFile(folder: Folder, name: string, pass: Pass) {
    if (!folder.files.delete(name)) return;
    this.fileCount--;
    pass.visit(folder.prefix + name, null);
  }

  private dropFolder(parent: Folder, name: string, pass: Pass) {
    const folder = parent.folders.get(name);
    if (!folder) return;
    parent.folders.delete(name);
    folder.dropped = true;
    this.watcher.retire(folder.watch);
    for (const file of folder.files) this.dropFile(folder, file, pass);
    for (const subfolder of folder.folders.keys()) this.dropFolder(folder, subfolder, pass);
  }
}

const tooManyFiles = () =>
  new Error(`The workspace has more than ${sizeLimits.treeFiles} files. List generated ones in .gitignore.`);
