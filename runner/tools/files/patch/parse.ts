import { DrydockError } from "../../../../protocol/errors.ts";
import { fileLimits } from "../../../toolbox/files/limits.ts";
import type { FileChange } from "../../../toolbox/files/patch.ts";
import { isCodexMarker, parseCodex } from "./codex.ts";
import { PatchReader } from "./reader.ts";
import { parseUnified } from "./unified.ts";

export const pathsOf = (changes: FileChange[]) => [
  ...new Set(changes.flatMap(({ path, to }) => (to === undefined ? [path] : [path, to]))),
];

/** Reads Codex's format or a unified diff. Prose, fences and a heredoc around it are passed over. */
export function parsePatch(patch: string): FileChange[] {
  const text = patch.replace(/^\ufeff/, "").trimStart();
  // When the headers end in CRLF the whole patch does. Otherwise a CR belongs to the file's own line.
  const lines = text.split(/^(?:\*\*\* |@@|diff --git ).*\r\n/m.test(text) ? /\r?\n/ : "\n");
  const reader = new PatchReader(lines);
  const changes = lines.some(isCodexMarker) ? parseCodex(reader) : parseUnified(reader);
  if (changes.length === 0) {
    const formats = '"*** Begin Patch" and "*** Update File: PATH", or with "--- a/PATH" and "+++ b/PATH"';
    throw new DrydockError("invalid", `The patch names no file. Start it with ${formats}.`);
  }
  if (changes.length > fileLimits.patchFiles) {
    throw new DrydockError("too_large", `A patch may change ${fileLimits.patchFiles} files. Split this one.`);
  }
  if (pathsOf(changes).some((path) => path.length > fileLimits.pathCharacters)) {
    throw new DrydockError("too_large", `A path may have ${fileLimits.pathCharacters} characters. Check the headers.`);
  }
  return changes;
}
