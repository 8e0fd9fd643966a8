import { existsSync } from "node:fs";
import { join } from "node:path";
import { MiB } from "../../protocol/limits.ts";
import { createDockerSandboxes } from "../../runner/sandbox/docker/index.ts";
import type { CacheLimits, Freed } from "../../runner/sandbox/eviction.ts";
import { pruneStores } from "../../runner/sources/prune-stores.ts";
import { askRunnersToPrune } from "../caches/keeper.ts";
import { cacheLimits } from "../caches/limits.ts";
import { agentHome } from "../home.ts";
import { print, printJson, say } from "../output/print.ts";
import { counted } from "../output/units.ts";

async function pruneEngine(home: string, limits: CacheLimits): Promise<Freed[]> {
  // A home that has never run a sandbox needs no engine.
  if (!existsSync(join(home, "sandboxes"))) return [];
  const byRunners = await askRunnersToPrune(home, limits);
  if (byRunners) return byRunners;
  const sandboxes = createDockerSandboxes({ home, log: { warn: (_details, message) => say(message) } });
  return sandboxes.prune(limits).finally(() => sandboxes.close());
}

function describe(freed: Freed[], all: boolean | undefined): string {
  if (freed.length === 0) {
    return all ? "No cache is unused." : "No unused cache is past its limits. To remove them all: agent prune --all";
  }
  const size = (caches: Freed[]) => `${(caches.reduce((sum, { bytes }) => sum + bytes, 0) / MiB).toFixed(1)} MiB`;
  const lines = [...new Set(freed.map(({ kind }) => kind))].map((kind) => {
    const caches = freed.filter((cache) => cache.kind === kind);
    return `Removed ${counted(caches.length, kind)}: ${size(caches)}`;
  });
  return [...lines, `Freed ${size(freed)}.`].join("\n");
}

export default async function prune({ all, json }: { all?: boolean; json?: boolean }): Promise<void> {
  const home = agentHome();
  const limits = all ? { bytes: 0, ageMs: 0 } : await cacheLimits(home);
  const freed = await pruneStores(home, limits);
  const report = () => (json ? printJson({ freed }) : print(describe(freed, all)));
  try {
    freed.push(...(await pruneEngine(home, limits)));
  } catch (error) {
    if (freed.length > 0) report();
    throw error;
  }
  report();
}
