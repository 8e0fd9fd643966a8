import { toText } from "../../protocol/tree-paths.ts";

/**
 * One spelling for all the names that some file system takes for the same: it drops case, the characters that HFS+
 * ignores, and NTFS's streams and trailing dots and spaces. A backslash separates, as on Windows.
 */
export const fold = (path: string) =>
  toText(path)
    .replace(/\p{Cf}/gu, "")
    .normalize("NFKC")
    .toUpperCase()
    .toLowerCase()
    .split(/[/\\]/)
    .map((part) => part.replace(/:.*/s, "").replace(/(?<![. ])[. ]+$/, ""))
    .join("/");

/** Separators, streams, devices, short aliases and names that Windows trims. */
const UNSAFE_ON_WINDOWS = /[\\:]|~\d|[. ](\/|$)|(^|\/)(con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$) *([./]|$)/i;

export function forbiddenName(path: string, platform = process.platform): string | undefined {
  if (/(^|\/)(\.git|git~\d+)(\/|$)/.test(fold(path))) return "it is inside a .git folder";
  if (platform === "win32" && UNSAFE_ON_WINDOWS.test(path)) return "Windows gives this name another meaning";
  return undefined;
}

/** Files and whole folders that tools run or obey unasked, at any depth. `*` stands for the rest of a name. */
const RUN_UNASKED: Record<string, string[]> = {
  "git or a hook manager": [
    ...[".husky", ".huskyrc*", "husky.config.*", ".githooks", ".git-hooks", ".git_hooks", ".hooks", ".cargo-husky"],
    ...["lefthook.*", "lefthook-local.*", ".lefthook*", ".config/lefthook*", ".pre-commit-config.*", "prek.toml"],
    ...[".lintstagedrc*", "lint-staged.config.*", ".nano-staged.*", "nano-staged.*", ".overcommit.yml", "hk.pkl"],
    ...[".simple-git-hooks.*", "simple-git-hooks.*", ".commitlintrc*", "commitlint.config.*", "node_modules/.bin"],
    ...[".gitmodules", ".gitconfig", ".lfsconfig"],
  ],
  "another version control system": [".hg", ".jj", ".sl", ".svn"],
  "a shell": [
    ...[".envrc*", ".direnv", ".autoenv*", "mise.toml", "mise.local.toml", ".mise*", ".config/mise*", ".rtx.toml"],
  ],
  "an editor": [
    ...[".vscode/tasks.json", ".vscode/settings.json", ".vscode/launch.json", ".vscode/mcp.json", ".idea", ".zed"],
    ...[".devcontainer*", ".exrc", ".nvim.lua", ".nvimrc", ".lazy.lua", ".dir-locals*", ".helix", "*.code-workspace"],
  ],
  "a coding agent": [
    ...[".agent", ".mcp.json", ".claude/settings*", ".claude/hooks", ".codex", ".gemini/settings.json", ".opencode"],
    ...["opencode.json*", ".cursor/mcp.json", ".cursor/hooks*", ".pi", ".aider.conf.yml"],
  ],
};

const toSource = (name: string) => name.replaceAll(".", "\\.").replaceAll("*", "[^/]*");

const patterns = Object.entries(RUN_UNASKED).map(([tool, names]) => {
  // A symlink in place of the first part would lead the tool to a file of any name.
  const firstParts = names.filter((name) => name.includes("/")).map((name) => `${toSource(name.split("/")[0] ?? "")}$`);
  return { tool, pattern: new RegExp(`(^|/)(${[...names.map(toSource), ...firstParts].join("|")})(/|$)`) };
});

/** The kind of tool that runs a file of this name unasked, if any does. */
export function runUnaskedBy(path: string): string | undefined {
  const folded = fold(path);
  return patterns.find(({ pattern }) => pattern.test(folded))?.tool;
}
