import { accessSync, constants, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { cachedDataVersionTag, setFlagsFromString } from "node:v8";
import { Script } from "node:vm";

/** What a bundle is handed in place of a module's own variables. */
export type Bundle = (
  require: NodeJS.Require,
  folder: string,
  importModule: (path: string) => Promise<unknown>,
) => void;

/** The cache is only an aid: one that is missing, read-only or on a full disk fails nothing. */
function ifPossible<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function compileAndKeep(source: string, filename: string, cache: string, stamp: Buffer): Script {
  accessSync(dirname(cache), constants.W_OK);
  // V8 would otherwise leave each function until its first call, and so out of the cache.
  setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename });
  setFlagsFromString("--lazy");
  const draft = `${cache}.${process.pid}.cache`;
  try {
    // Flushed, because V8 trusts these bytes.
    writeFileSync(draft, Buffer.concat([stamp, script.createCachedData()]), { mode: 0o644, flush: true });
    renameSync(draft, cache);
  } finally {
    rmSync(draft, { force: true });
  }
  return script;
}

/**
 * Loads a bundle from its bytecode, which the first run leaves beside it: only who can change the program can change that.
 * Node has such a cache of its own only from version 22.
 */
export function loadBundle(filename: string): Bundle {
  // V8 itself compares only the source's length. The stamp is taken first, so that old code never gets an upgrade's.
  const stamp = Buffer.from(Float64Array.of(statSync(filename).ctimeMs).buffer);
  const source = readFileSync(filename, "utf8");
  const cache = `${filename}.${cachedDataVersionTag()}.cache`;
  const kept = ifPossible(() => readFileSync(cache));
  const cachedData = kept?.subarray(0, stamp.length).equals(stamp) ? kept.subarray(stamp.length) : undefined;
  const fresh = cachedData ? undefined : ifPossible(() => compileAndKeep(source, filename, cache, stamp));
  return (fresh ?? new Script(source, { filename, cachedData })).runInThisContext();
}
