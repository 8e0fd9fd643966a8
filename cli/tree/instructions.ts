import { closeSync, existsSync, openSync, readdirSync, readSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { isTreePath } from "../../protocol/changeset.ts";
import { nameOf, parentOf, toTreePath } from "../../protocol/tree-paths.ts";
import { groundingLimits, instructionsFrom, isInstructionFile } from "../../runner/sources/grounding.ts";
import { isIgnored } from "./ignored.ts";
import { childOf, foldersAbove, pathWithin } from "./paths.ts";

/** AGENTS.md and CLAUDE.md, from the root down to `subdirectory`. */
export async function readInstructions(root: string, subdirectory: string) {
  const paths = [...foldersAbove(subdirectory), subdirectory].flatMap((folder) =>
    readdirSync(join(root, folder))
      .filter(isInstructionFile)
      .sort()
      .map((name) => childOf(folder, name)),
  );
  const files = await Promise.all(
    paths.map(async (path) => ((await maySend(root, path)) ? [{ path, bytes: readStart(join(root, path)) }] : [])),
  );
  return instructionsFrom(files.flat());
}

/** A cloned repository could link AGENTS.md to a key, or to the .env that its user will write. */
async function maySend(root: string, path: string) {
  const file = join(root, path);
  if (!existsSync(file) || !statSync(file).isFile()) return false;
  const target = pathWithin(root, realpathSync.native(file));
  if (target === null || !isTreePath(target)) return false;
  const isReadAnyway = parentOf(target) === toTreePath(parentOf(path)) && isInstructionFile(nameOf(target));
  return isReadAnyway || !(await isIgnored(root, target));
}

function readStart(file: string) {
  const bytes = Buffer.allocUnsafe(groundingLimits.instructionBytes + 1);
  const descriptor = openSync(file, "r");
  try {
    return bytes.subarray(0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}
