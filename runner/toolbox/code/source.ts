import { cutAfter } from "../../../protocol/shorten.ts";
import { toTreePath } from "../../../protocol/tree-paths.ts";
import { bytesOf, readPlainFile } from "../workspace/disk.ts";
import { codeLimits } from "./limits.ts";

/** Undefined for what is missing, too large, or no plain file. */
export function readSource(path: string): string | undefined {
  const raw = readPlainFile(toTreePath(path), codeLimits.fileBytes);
  return raw === null ? undefined : new TextDecoder().decode(bytesOf(raw));
}

const LINE_CHARACTERS = 160;

export const shortLine = (line = "") => cutAfter(line.trim(), LINE_CHARACTERS);
