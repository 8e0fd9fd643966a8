import type { Stats } from "node:fs";
import type { FileMode, FileVersion } from "../../../protocol/changeset.ts";
import { readJson, writeJson } from "./disk.ts";

/** No program can set a ctime, and every write and chmod moves it. */
type Entry = [ino: number, size: number, ctimeMs: number, id: string];

export const modeOf = (stats: Stats): FileMode =>
  stats.isSymbolicLink() ? "120000" : stats.mode & 0o100 ? "100755" : "100644";

/** Spares reading a file whose `lstat` has not changed. */
export class StatCache {
  /** Learnt by a restore, before any command ran. Only these are saved. */
  private readonly restored: Map<string, Entry>;
  /** Learnt while commands run. A write through a live memory map moves no timestamp, so these can be wrong. */
  private readonly provisional = new Map<string, Entry>();
  private unsaved = false;

  constructor(private readonly file: string) {
    this.restored = new Map(readJson<[string, Entry][]>(file));
  }

  matches(path: string, stats: Stats, version: FileVersion | null): boolean {
    const entry = this.provisional.get(path) ?? this.restored.get(path);
    if (!entry || !version) return false;
    const sameStats = entry[0] === stats.ino && entry[1] === stats.size && entry[2] === stats.ctimeMs;
    return sameStats && entry[3] === version.id && modeOf(stats) === version.mode;
  }

  /** `clock` is the file system's time before the file was read. */
  learnRestored(path: string, stats: Stats, id: string, clock: number) {
    this.restored.set(path, entryOf(stats, id, clock));
    this.unsaved = true;
  }

  learnProvisional(path: string, stats: Stats, id: string, clock: number) {
    this.provisional.set(path, entryOf(stats, id, clock));
  }

  forgetProvisional() {
    this.provisional.clear();
  }

  /** Forgets, and gives, the files of the last restore that `files` lacks. */
  takeAllBut(files: ReadonlyMap<string, unknown>): string[] {
    const others = [...this.restored.keys()].filter((path) => !files.has(path));
    for (const path of others) this.restored.delete(path);
    this.unsaved ||= others.length > 0;
    return others;
  }

  save() {
    if (this.unsaved) writeJson(this.file, [...this.restored]);
    this.unsaved = false;
  }
}

/** A file changed in the clock's current tick could change again and keep its ctime, so its entry never matches. */
const entryOf = ({ ino, size, ctimeMs }: Stats, id: string, clock: number): Entry => [
  ino,
  size,
  ctimeMs < clock ? ctimeMs : -1,
  id,
];
