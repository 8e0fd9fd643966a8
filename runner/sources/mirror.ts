import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { GiB, MiB } from "../../protocol/limits.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { inTurn } from "../in-turn.ts";
import { leaseRepository, openRemote, type Reach, type Remote } from "./remote.ts";
import { KEEP_MS, removeOlder, Store } from "./store.ts";

export const mirrorLimits = { minutes: 10, bytes: 4 * GiB };
const MEASURE_EVERY_MS = 250;

export interface MirrorOptions extends Reach {
  cacheDir: string;
  project: string;
}

/** One job's turn in the mirror of its repository, which also holds that repository's submodules and LFS files. */
export interface Turn extends Reach {
  mirror: Store;
  /** Throws if the mirror has passed its limit. */
  checkSize(): void;
}

/** The turn's signal also ends work that takes too long, or that makes the mirror too large. */
export async function inMirror<Result>(
  options: MirrorOptions,
  { url, write, foreign }: { url: string; write: boolean; foreign?: boolean },
  work: (turn: Turn, remote: Remote) => Promise<Result>,
): Promise<Result> {
  const lease = await leaseRepository(options, url, write);
  const mirrors = resolve(options.cacheDir);
  // What was fetched with a user's keys or a project's credential is never in a mirror that others read.
  // Nor does a fork's code, which could name a private submodule's commit, share one with the repository's own.
  const readers = [options.allowLocal, options.project, foreign ? "foreign" : lease.bound !== null];
  const path = join(mirrors, digestOf([...readers, url]));
  const remove = () => rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  // Git allows one shallow fetch at a time in a repository.
  return inTurn(path, options.signal, async () => {
    removeOlder(mirrors, KEEP_MS);
    const isNew = !existsSync(path);
    const limits = watchLimits(path, url);
    const turn = {
      ...options,
      mirror: new Store(path),
      checkSize: limits.checkSize,
      signal: AbortSignal.any([options.signal, limits.signal]),
    };
    try {
      const result = await work(turn, await openRemote(turn, turn.mirror, url, lease));
      if (bytesIn(join(path, "objects")) > mirrorLimits.bytes) remove();
      return result;
    } catch (error) {
      // A fetch that was killed leaves its lock, which would fail every later one.
      if (isNew || limits.signal.aborted || messageOf(error).includes(".lock': File exists")) remove();
      rmSync(join(path, "lfs"), { recursive: true, force: true });
      turn.signal.throwIfAborted();
      throw error;
    } finally {
      limits.stop();
    }
  });
}

function bytesIn(folder: string): number {
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  return names.reduce((sum, name) => sum + (statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0), 0);
}

/** Git has no limit on what it fetches, so its packs are measured as they grow. */
function watchLimits(path: string, url: string) {
  const passed = new AbortController();
  const refuse = (why: string) =>
    passed.abort(new DrydockError("too_large", `${url} ${why}. Clone it, and run the agent in the clone.`));
  const { minutes, bytes } = mirrorLimits;
  const measure = () => {
    if (bytesIn(join(path, "objects", "pack")) > bytes) refuse(`takes more than ${bytes / MiB} MiB on the runner`);
  };
  const timers = [
    setTimeout(refuse, minutes * 60_000, `took more than ${minutes} minutes`),
    setInterval(measure, MEASURE_EVERY_MS),
  ];
  function checkSize() {
    measure();
    passed.signal.throwIfAborted();
  }
  return { signal: passed.signal, checkSize, stop: () => timers.forEach(clearTimeout) };
}
