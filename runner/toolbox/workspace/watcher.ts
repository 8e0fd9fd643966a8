import { closeSync, type FSWatcher, fstatSync, openSync, unlinkSync, watch } from "node:fs";
import { isClosedToUs, isGone, keepOnly, onDisk, readPlainFile } from "./disk.ts";

const SENTINEL_PATIENCE_MS = 1000;

const kernelLimit = (name: string, usual: number) => Number(readPlainFile(`/proc/sys/fs/inotify/${name}`) ?? usual);

/** inotify on many folders, and the knowledge of whether its events can be believed. */
export class Watcher {
  /** Node drops the kernel's notice of an overflow, so events are counted, and half a queue is taken for one. */
  private readonly believableEvents = kernelLimit("max_queued_events", 16_384) / 2;
  private events = 0;
  private closed = false;
  private readonly watches = new Set<FSWatcher>();
  private retired: FSWatcher[] = [];
  private sentinels = 0;
  private awaited?: { name: string; arrived(): void };

  constructor(private readonly sentinelFolder: string) {
    keepOnly(sentinelFolder, []);
    this.watch(sentinelFolder, (name) => name === this.awaited?.name && this.awaited.arrived());
  }

  /** The part that it holds of the watches that all the user's programs may have. */
  get share(): number {
    return this.closed ? 1 : this.watches.size / kernelLimit("max_user_watches", 8192);
  }

  /** Gives nothing for a folder that is gone or unreadable: the watch on its parent tells when that changes. */
  watch(folder: string, onChange: (name: string) => void): FSWatcher | undefined {
    if (this.closed) return undefined;
    try {
      const handle = watch(onDisk(folder), { encoding: "latin1", persistent: false }, (_type, name) => {
        if (++this.events >= this.believableEvents) this.awaited?.arrived();
        else if (name) onChange(name);
      });
      this.watches.add(handle.on("error", () => this.close()));
      return handle;
    } catch (error) {
      // At the kernel's limit a part of the watches is of no use, and other programs need them.
      if (!isGone(error) && !isClosedToUs(error)) this.close();
      return undefined;
    }
  }

  /** It stays open until the queue is drained, so that its last events are counted too. */
  retire(handle: FSWatcher | undefined) {
    if (handle) this.retired.push(handle);
  }

  /**
   * Waits for every event so far: all watches share one queue, so a sentinel file's event comes after them.
   * `complete` says that none was lost since the last call. `clock` is the file system's time.
   */
  async drain(): Promise<{ complete: boolean; clock: number }> {
    const name = String(++this.sentinels);
    const sentinel = onDisk(`${this.sentinelFolder}/${name}`);
    const fd = openSync(sentinel, "w");
    const clock = fstatSync(fd).ctimeMs;
    closeSync(fd);
    unlinkSync(sentinel);
    const complete = this.believable() && (await this.arrivalOf(name)) && this.believable();
    // Each closed watch puts one event in the queue that Node does not pass on.
    this.events = this.retired.length;
    for (const handle of this.retired) {
      handle.close();
      this.watches.delete(handle);
    }
    this.retired = [];
    return { complete, clock };
  }

  close() {
    this.closed = true;
    for (const handle of this.watches) handle.close();
    this.watches.clear();
  }

  private believable() {
    return !this.closed && this.events < this.believableEvents;
  }

  private arrivalOf(name: string): Promise<boolean> {
    return new Promise((resolve) => {
      const end = (arrived: boolean) => {
        clearTimeout(timer);
        this.awaited = undefined;
        resolve(arrived);
      };
      const timer = setTimeout(end, SENTINEL_PATIENCE_MS, false);
      this.awaited = { name, arrived: () => end(true) };
    });
  }
}
