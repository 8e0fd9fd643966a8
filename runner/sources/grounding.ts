import { KiB } from "../../protocol/limits.ts";
import type { Grounding } from "../../protocol/workspace.ts";
import { type GitOptions, git, linesOf } from "./git.ts";

export const groundingLimits = {
  instructionBytes: 32 * KiB,
  instructionFiles: 16,
  statusLines: 40,
  commits: 5,
} as const;
const LINE_CHARACTERS = 200;

export const isInstructionFile = (name: string) => /^(agents|claude)\.md$/i.test(name);

/** `files` go from the root down. Each holds its first `instructionBytes`, and at least one more byte if it has more. */
export function instructionsFrom(files: { path: string; bytes: Uint8Array }[]): Grounding["instructions"] {
  const { instructionBytes, instructionFiles } = groundingLimits;
  const pathsByText = new Map<string, string>();
  for (const { path, bytes } of files) {
    const cut = bytes.length > instructionBytes;
    const decoded = new TextDecoder().decode(bytes.subarray(0, instructionBytes), { stream: cut });
    const note = cut ? `\n\n[Cut at ${instructionBytes / KiB} KiB. Read ${path.slice(-1000)} for the rest.]` : "";
    const text = decoded.replaceAll("\r\n", "\n").trim() + note;
    if (text && !pathsByText.has(text)) pathsByText.set(text, path);
  }
  return [...pathsByText].slice(-instructionFiles).map(([text, path]) => ({ path, text }));
}

/** Empty if there is no commit yet. */
export const recentCommits = (revision: string, options: GitOptions) =>
  git(["rev-list", `--max-count=${groundingLimits.commits}`, "--oneline", "--ignore-missing", revision, "--"], {
    ...options,
    maxBytes: 64 * KiB,
  });

/** `status` is git's short status, or null if it came too late. */
export function describeGit({
  branch,
  status,
  commits,
}: {
  branch: string | null;
  status: string | null;
  commits: string;
}) {
  const changes = linesOf(status ?? "");
  const { statusLines } = groundingLimits;
  const lines = [
    `Branch: ${branch ?? "none (detached HEAD)"}`,
    status === null ? "Status: left out to start sooner; run `git status`." : `Status:${status ? "" : " clean"}`,
    ...changes.slice(0, statusLines),
    ...(changes.length > statusLines ? ["(and more; run `git status`)"] : []),
    `Last commits:${commits ? "" : " none"}`,
    ...linesOf(commits).slice(0, groundingLimits.commits),
  ];
  return lines.map((line) => line.slice(0, LINE_CHARACTERS).toWellFormed()).join("\n");
}
