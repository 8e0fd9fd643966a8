import type { FileVersion } from "../../protocol/changeset.ts";
import { nameOf, parentOf } from "../../protocol/tree-paths.ts";
import { type Content, isLink, type Local } from "./disk.ts";
import { matcher } from "./ignored.ts";
import { ignoredFiles } from "./listing.ts";
import { fold, runUnaskedBy } from "./names.ts";
import { foldersAbove, onDisk, shown } from "./paths.ts";
import type { Programs } from "./programs.ts";
import { repositoryAt } from "./repository.ts";
import type { Shadow } from "./shadow.ts";

const HOOK_KEYS = ["lint-staged", "nano-staged", "husky", "simple-git-hooks", "gitHooks", "pre-commit", "commitlint"];

interface Proposal {
  path: string;
  after: FileVersion | null;
  content: Content;
}

/** Why a change waits for the user's yes. */
export async function reasonToHold(shadow: Shadow, programs: Programs, change: Proposal, local: Local) {
  const { path, after, content } = change;
  const tool = runUnaskedBy(path);
  const reason = tool ? `${tool} may run it unasked` : await programs.reasonFor(path);
  if (reason) return reason;
  const name = nameOf(fold(path));
  if (name !== "package.json" && name !== ".gitignore") return undefined;
  if (isLink(after) || typeof content === "string" || (local.version && !local.bytes)) {
    return "it is a symlink, or too large to check";
  }
  const [now, next] = [local.bytes?.toString("latin1") ?? "", content.toString("latin1")];
  if (name === "package.json") {
    return after && hookSettings(now) !== hookSettings(next) ? "it changes what a git hook runs" : undefined;
  }
  const exposed = await firstExposed(shadow, path, now, next);
  return exposed && `it would stop ignoring ${shown(exposed)}, which the next prompt would then send`;
}

function hookSettings(manifest: string) {
  try {
    const settings = JSON.parse(manifest.replace(/^\xef\xbb\xbf/, ""));
    return HOOK_KEYS.map((key) => JSON.stringify(settings[key])).join("");
  } catch {
    // A hook manager cannot read it either.
    return "";
  }
}

/** A file that is ignored now, and that the new rules might let into a snapshot. */
async function firstExposed(shadow: Shadow, file: string, now: string, next: string) {
  const oldRules = now && !now.endsWith("\n") ? `${now}\n` : now;
  if (next.startsWith(oldRules) && !next.includes("!", oldRules.length)) return undefined;
  const [before, after] = await Promise.all([matcher(now), matcher(next)]);
  const top = foldersAbove(file).findLast((folder) => repositoryAt(onDisk(shadow.root, folder).toString())) ?? "";
  const prefix = parentOf(file) && `${parentOf(file)}/`;
  for await (const ignored of ignoredFiles(shadow, top)) {
    const path = ignored.slice(prefix.length);
    if (fold(ignored.slice(0, prefix.length)) !== fold(prefix) || !path || after.ignores(path)) continue;
    const steps = [
      ...foldersAbove(path)
        .slice(1)
        .map((folder) => `${folder}/`),
      path,
    ];
    const newlyAllowed = steps.some((step) => after.test(step).unignored && !before.test(step).unignored);
    if (newlyAllowed || before.ignores(path)) return ignored;
  }
  return undefined;
}
