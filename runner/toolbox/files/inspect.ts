import { readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join, parse } from "node:path";
import { DrydockError } from "../../../protocol/errors.ts";
import { type Confinement, unlessMissing } from "./confinement.ts";
import { describeSize, fileLimits } from "./limits.ts";

export const statOf = (real: string) => unlessMissing(() => statSync(real));

/** Git's rule: a NUL near the start. */
export const isBinary = (bytes: Buffer) => bytes.subarray(0, 8000).includes(0);

/** Opening a FIFO or a device could wait for ever. */
function refuseSpecial(path: string, stats: Stats): void {
  if (stats.isFile() || stats.isDirectory()) return;
  const kind = stats.isFIFO() ? "named pipe" : stats.isSocket() ? "socket" : "device";
  throw new DrydockError("invalid", `${path} is a ${kind}, not a file. Use bash if you need it.`);
}

export function requireFile(path: string, stats: Stats): void {
  refuseSpecial(path, stats);
  if (stats.isDirectory()) throw new DrydockError("invalid", `${path} is a folder. Name a file.`);
}

export function requireExisting(path: string, real: string, confinement: Confinement): Stats {
  const stats = statOf(real);
  if (!stats) throw missing(path, real, confinement);
  refuseSpecial(path, stats);
  return stats;
}

export function loadFile(path: string, real: string, stats: Stats): Buffer {
  requireFile(path, stats);
  requireEditableSize(path, stats.size);
  return readFileSync(real);
}

export function requireEditableSize(path: string, size: number): void {
  if (size <= fileLimits.editBytes) return;
  const sizes = `${describeSize(size)}, over the ${describeSize(fileLimits.editBytes)} that can be edited`;
  throw new DrydockError("too_large", `${path} comes to ${sizes}. Use bash, with sed for example.`);
}

export function requireText(path: string, bytes: Buffer): void {
  if (isBinary(bytes)) throw new DrydockError("invalid", `${path} is binary or UTF-16. Change it with bash.`);
}

export function missing(path: string, real: string, confinement: Confinement): DrydockError {
  const near = nearPaths(real, confinement).map((candidate) => confinement.shown(candidate));
  const next = near.length > 0 ? `Did you mean ${near.join(" or ")}?` : "Find it with glob.";
  return new DrydockError("not_found", `${path} does not exist. ${next}`);
}

/** Corrects the first part of the path that is missing. */
function nearPaths(real: string, confinement: Confinement): string[] {
  let absent = real;
  while (!statOf(dirname(absent))) absent = dirname(absent);
  const folder = dirname(absent);
  return (unlessMissing(() => readdirSync(folder)) ?? [])
    .map((name) => ({ name, score: likeness(name.toLowerCase(), basename(absent).toLowerCase()) }))
    .filter(({ score }) => score >= 0.6)
    .sort((a, b) => b.score - a.score)
    .map(({ name }) => join(folder, name, real.slice(absent.length)))
    .filter((candidate) => candidate !== real && !confinement.denies(candidate))
    .slice(0, 3);
}

/** From 0 to 1: the share of letter pairs in common, and high for the same name with another extension. */
function likeness(a: string, b: string): number {
  const pairsOf = (name: string) => new Set(Array.from(`/${name}`, (letter, at) => letter + (name[at] ?? "/")));
  const [first, second] = [pairsOf(a), pairsOf(b)];
  const shared = [...first].filter((pair) => second.has(pair)).length;
  return Math.max((2 * shared) / (first.size + second.size), parse(a).name === parse(b).name ? 0.9 : 0);
}
