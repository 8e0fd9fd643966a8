// Which test files may share a process, and the order in which they start.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const root = join(import.meta.dirname, "../..");
const nameOf = (path: string) => relative(root, path).replaceAll(sep, "/");
const textOf = (name: string) => readFileSync(join(root, name), "utf8");

export const testFiles = readdirSync(join(root, "tests"), { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".test.ts"))
  .map((path) => nameOf(join(root, "tests", path)));

const WHOLE_PROCESS = [
  // It changes what a module may read only once, or replaces the modules themselves.
  /vi\.(mock|doMock|resetModules|stubEnv|stubGlobal|useFakeTimers)\(|replaceToolbox|setGlobal/,
  // It fills a cache that lasts as long as the process.
  /loadHighlighter|\bspeak\(|bindKeys|runner\/mcp\//,
  // It measures the process.
  /getActiveResourcesInfo|memoryUsage|\/supervise\.ts/,
];

/** Loading the product takes longer than most files' tests, so only these files get a new process. */
export const needsOwnProcess = (name: string) => WHOLE_PROCESS.some((sign) => sign.test(textOf(name)));

/** Files that take long for their size. They start early, and this many files apart so as not to starve each other. */
const SPACING = 12;
const SLOW =
  /^tests\/(chaos\/|control-plane\/store|context\/long-session|deploy\/compose|docs\/commands|repair\/local)/;
const CLUSTER = "tests/kubernetes/backend.test.ts";

function startsServers(name: string, seen = new Set<string>()): boolean {
  // An import may be only text, in a project that a test writes.
  if (!name.startsWith("tests/") || seen.has(name) || !existsSync(join(root, name))) return false;
  seen.add(name);
  const text = textOf(name);
  if (/runner\/engine\/connect|control-plane\/server|runner\/installation/.test(text)) return true;
  const imported = [...text.matchAll(/^(?:import|\}) .*from "(\.[^"]+\.ts)";$/gm)];
  return imported.some(([, path]) => startsServers(nameOf(join(root, dirname(name), path)), seen));
}

/** The cluster takes both cores, so only files that have no server to starve run beside it. */
function stageOf(name: string): number {
  if (name === CLUSTER) return 2;
  if (startsServers(name)) return needsOwnProcess(name) ? 0 : 1;
  return needsOwnProcess(name) ? 4 : 3;
}

/** A process is kept only if the next file can share it, so each stage holds files of one kind, the largest first. */
export class Stages extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    let [slow, others] = [0, 0];
    return files
      .map((file) => ({ file, name: nameOf(file.moduleId), size: statSync(file.moduleId).size }))
      .sort((a, b) => b.size - a.size)
      .map(({ file, name }) => ({ file, stage: stageOf(name), turn: SLOW.test(name) ? SPACING * slow++ : others++ }))
      .sort((a, b) => a.stage - b.stage || a.turn - b.turn)
      .map(({ file }) => file);
  }
}
