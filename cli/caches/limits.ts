import { DAY_MS, MiB } from "../../protocol/limits.ts";
import type { CacheLimits } from "../../runner/sandbox/eviction.ts";
import { KEEP_MS } from "../../runner/sources/store.ts";
import { readConfig, userConfigPath } from "../config/load.ts";

const DEFAULT_MIB = 20_480;

/** From the home folder's config alone: no repository has a say in what this machine keeps. */
export async function cacheLimits(home: string): Promise<CacheLimits> {
  const { mib = DEFAULT_MIB, days } = (await readConfig(userConfigPath(home))).cache ?? {};
  return { bytes: mib * MiB, ageMs: days === undefined ? KEEP_MS : days * DAY_MS };
}
