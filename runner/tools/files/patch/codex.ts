import type { FileChange } from "../../../toolbox/files/patch.ts";
import type { Hunk } from "../../../toolbox/files/text/hunks.ts";
import type { PatchReader } from "./reader.ts";
import { statedLine } from "./unified.ts";

const actions = { Add: "add", Update: "update", Delete: "delete" } as const;

export const isCodexMarker = (line: string) => /^\*\*\* (?:Begin Patch|(?:Add|Update|Delete) File:)/.test(line);

export function parseCodex(reader: PatchReader): FileChange[] {
  const changes: FileChange[] = [];
  let open = false;
  while (!reader.done) {
    if (reader.take("*** Begin Patch") !== undefined) open = true;
    else if (reader.take("*** End Patch") !== undefined) open = false;
    else if (isCodexMarker(reader.peek())) changes.push(readChange(reader));
    else if (open ? reader.peek().trim() !== "" : /^(?:[+-]|@@|\*\*\*)/.test(reader.peek())) throw reader.strayLine();
    else reader.next();
  }
  if (open) throw reader.problem('It has no "*** End Patch", so it may have been cut short. Send all of it.');
  return changes;
}

function readChange(reader: PatchReader): FileChange {
  const header = reader.peek();
  const path = header.slice(header.indexOf(":") + 1).trim();
  if (!path) throw reader.problem("Name the file after the colon.");
  const action = actions[reader.next().split(" ")[1] as keyof typeof actions];
  if (action === "delete") return { action, path, hunks: [] };
  if (action === "add") {
    const hunk: Hunk = { steps: [], anchors: [] };
    reader.readSteps(hunk, () => /^[ -]/.test(reader.peek()));
    if (!reader.done && !reader.peek().startsWith("***"))
      throw reader.problem('Each line of a new file starts with "+".');
    reader.take("*** End of File");
    return { action, path, hunks: [{ ...hunk, steps: hunk.steps.map((step) => `+${step.slice(1)}`) }] };
  }
  const to = reader.take("*** Move to:")?.trim();
  const hunks = readHunks(reader);
  if (to) return { action: "move", path, to, hunks };
  if (hunks.length === 0) throw reader.problem(`The update of ${path} has no hunk. Add the lines to change.`);
  return { action, path, hunks };
}

function readHunks(reader: PatchReader): Hunk[] {
  const hunks: Hunk[] = [];
  do {
    const hunk: Hunk = { steps: [], anchors: [] };
    while (reader.peek().startsWith("@@")) {
      const header = reader.next();
      hunk.line = statedLine(header);
      const anchor = header.slice(2).replace(/@@$/, "").trim();
      if (anchor && anchor !== "..." && hunk.line === undefined) hunk.anchors.push(anchor);
    }
    reader.readSteps(hunk);
    if (reader.take("*** End of File") !== undefined) hunk.atEnd = true;
    if (hunk.steps.length > 0) hunks.push(hunk);
  } while (reader.peek().startsWith("@@"));
  return hunks;
}
