import { appendFileSync, type Stats } from "node:fs";
import type { FileMode, FileVersion } from "../../../protocol/changeset.ts";
import { onDisk, parseJson, readPlainFile, writeJson } from "./disk.ts";

/** No program can set a ctime, and every write and chmod moves it. */
type Entry = [ino: number, size: number, ctimeMs: number, id: string];
type Update = [path: string, entry: Entry | null];

export const modeOf = (stats: Stats): FileMode =>
  stats.isSymbolicLink() ? "120000" : stats.mode & 0o100 ? "100755" : "100644";

/** Spares reading a file whose `lstat` has not changed. */
export class StatCache {
  /** Learnt by a restore, before any command ran. Only these are saved. */
  private readonly restored = new Map<string, Entry>();
  /** Learnt while commands run. A write through a live memory map moves no timestamp, so these can be wrong. */
  private readonly provisional = new Map<string, Entry>();
  private unsaved: Update[] = [];
  /** How many updates the file holds. Each of its lines is a list of them. */
  private saved = 0;

  constructor(private readonly file: string) {
    for (const line of (readPlainFile(file) ?? "").split("\n")) {
      for (const [path, entry] of parseJson<Update[]>(line) ?? []) {
        if (entry) this.restored.set(path, entry);
        else this.restored.delete(path);
        this.saved++;
      }
    }
  }

  /** The files of the last restore. */
  paths = () => this.restored.keys();

  matches(path: string, stats: Stats, version: FileVersion | null): boolean {
    const entry = this.provisional.get(path) ?? this.restored.get(path);
    if (!entry || !version) return false;
    const sameStats = entry[0] === stats.ino && entry[1] === stats.size && entry[2] === stats.ctimeMs;
    return sameStats && entry[3] === version.id && modeOf(stats) === version.mode;
  }

  /** `clock` is the file system's time before the file was read. */
  learnRestored(path: string, stats: Stats, id: string, clock: number) {
    const entry = entryOf(stats, id, clock);
    this.restored.set(path, entry);
    this.unsaved.push([path, entry]);
  }

  learnProvisional(path: string, stats: Stats, id: string, clock: number) {
    this.provisional.set(path, entryOf(stats, id, clock));
  }

  forgetProvisional() {
    this.provisional.clear();
  }

  /** Gives whether it was a file of the last restore. */
  forget(path: string): boolean {
    const known = this.restored.delete(path);
    if (known) this.unsaved.push([path, null]);
    return known;
  }

  /** Appends what is new, until a quarter of the file is out of date. */
  save() {
    if (this.unsaved.length === 0) return;
    const total = this.saved + this.unsaved.length;
    const appends = this.saved > 0 && total * 0.75 <= this.restored.size;
    if (appends) appendFileSync(onDisk(this.file), `\n${JSON.stringify(this.unsaved)}`, "latin1");
    else writeJson(this.file, [...this.restored]);
    this.saved = appends ? total : this.restored.size;
    this.unsaved = [];
  }
}

/** A file changed in the clock's current tick could change again and keep its ctime, so its entry never matches. */
const entryOf = ({ ino, size, ctimeMs }: Stats, id: string, clock: number): Entry => [
  ino,
  size,
  ctimeMs < clock ? ctimeMs : -1,
  id,
];
