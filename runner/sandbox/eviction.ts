export interface CacheLimits {
  bytes: number;
  ageMs: number;
}

/** One cache that was removed. */
export interface Freed {
  kind: "set-up result" | "workspace volume" | "toolbox volume" | "built image" | "git mirror" | "directory store";
  bytes: number;
}

export interface Cached {
  name: string;
  usedAt: number;
  bytes: number;
  inUse: boolean;
  /** The cache that this one is laid over, and cannot outlast. */
  over?: string | undefined;
}

/** What is too old, and then the least recently used until the rest fits. What is in use counts, and stays. */
export function chooseEvictions<Cache extends Cached>(caches: Cache[], limits: CacheLimits, now: number): Cache[] {
  const chosen = new Set<Cache>();
  let total = caches.reduce((sum, { bytes }) => sum + bytes, 0);
  for (const cache of caches.toSorted((a, b) => a.usedAt - b.usedAt)) {
    if (total <= limits.bytes && now - cache.usedAt < limits.ageMs) continue;
    const together = [...caches.filter(({ over }) => over === cache.name), cache];
    if (together.some(({ inUse }) => inUse)) continue;
    for (const each of together) {
      if (!chosen.has(each)) total -= each.bytes;
      chosen.add(each);
    }
  }
  return [...chosen];
}
