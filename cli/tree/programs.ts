import { readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, parse, resolve } from "node:path";
import { KiB } from "../../protocol/limits.ts";
import { toTreePath } from "../../protocol/tree-paths.ts";
import { git } from "../../runner/sources/git.ts";
import { fold, runUnaskedBy } from "./names.ts";
import { foldersAbove, onDisk, pathWithin, statOf } from "./paths.ts";
import { type Repository, repositoryAround, repositoryAt, userGit } from "./repository.ts";

const COMMAND_SETTING =
  /^(core\.(fsmonitor|editor|pager|sshcommand|askpass)|diff\.external|sequence\.editor|pager\..*|.*\.(clean|smudge|process|textconv|command|cmd|driver|program|helper))$/s;
const FILE_SETTING = /^core\.(attributesfile|excludesfile)$/;
const INCLUDE_SETTING = /^include(if\..*)?\.path$/s;
const SCRIPT_WORD = /\/|\.(sh|bash|py|rb|pl|[cm]?[jt]s)$/;
const MAX_LINKS = 40;
const HOOK_BYTES = 256 * KiB;

const expandHome = (path: string) => path.replace(/^~(?=\/)/, () => homedir());
/** Not `resolve`: what ".." means depends on the symlinks before it. */
const from = (folder: string, path: string) => (isAbsolute(path) ? path : `${folder}/${path}`);

/** Whatever could be a path in a shell command. */
const wordsOf = (command: string) => [
  ...command.split(/[\s"'`;|&()<>=!{}]+/),
  ...[...command.matchAll(/"([^"\n]*)"|'([^'\n]*)'/g)].map((quoted) => quoted[1] ?? quoted[2] ?? ""),
];

/** The paths in a tree that this user's git, or a symlink of theirs, makes a program of. All are folded. */
export class Programs {
  /** Files, and each folder and symlink on the way to one. */
  private readonly paths = new Map<string, string>();
  private readonly folders = new Map<string, string>();
  private readonly visits = new Map<string, Promise<void>>();
  private readonly stamps = new Map<string, number | undefined>();

  constructor(private readonly root: string) {}

  /** Whether a config file or a hooks folder has changed, as when an install sets up hooks in mid-session. */
  get isStale() {
    return [...this.stamps].some(([file, stamp]) => statOf(file)?.mtimeMs !== stamp);
  }

  async reasonFor(path: string): Promise<string | undefined> {
    for (const folder of foldersAbove(path)) await this.visit(folder);
    const folded = fold(path);
    // With hooks at the very top of the tree, only a name that could be a hook's counts.
    const within = foldersAbove(folded).filter((folder) => folder || /^[a-z\d]+(-[a-z\d]+)+$|^update$/.test(folded));
    return this.paths.get(folded) ?? within.map((folder) => this.folders.get(folder)).find(Boolean);
  }

  visit(folder: string): Promise<void> {
    const visit = this.visits.get(folder) ?? this.scan(folder);
    this.visits.set(folder, visit);
    return visit;
  }

  private async scan(folder: string) {
    const absolute = resolve(onDisk(this.root, folder).toString());
    if (!statOf(absolute)?.isDirectory()) return;
    this.followLinks(absolute, "");
    const repository = folder ? repositoryAt(absolute) : repositoryAround(absolute);
    if (repository || !folder) await this.readConfig(repository);
  }

  /** A guarded name may be a symlink, such as .envrc to env/dev.sh, or .vscode/tasks.json to a shared file. */
  private followLinks(folder: string, prefix: string) {
    for (const entry of readdirSync(join(folder, prefix), { withFileTypes: true })) {
      const name = prefix + entry.name;
      const tool = entry.isFile() || name.startsWith("node_modules") ? undefined : runUnaskedBy(toTreePath(name));
      if (tool && entry.isSymbolicLink()) this.guardFolder(join(folder, name), `${tool} runs it through a symlink`);
      else if (tool && entry.isDirectory() && !prefix) this.followLinks(folder, `${name}/`);
    }
  }

  private async readConfig(repository: Repository | null) {
    const top = repository?.top ?? this.root;
    const hookFolders = repository ? [join(repository.commonDir, "hooks"), join(top, ".husky")] : [];
    const fields = (await git(["config", "--list", "-z", "--show-origin"], userGit(top))).split("\0");
    for (let at = 0; at + 1 < fields.length; at += 2) {
      const origin = from(top, fields[at]?.replace(/^file:/, "") ?? "");
      const [key = "", value = ""] = fields[at + 1]?.split(/\n(.*)/s) ?? [];
      if (!this.stamps.has(origin)) this.guard(this.watch(origin), "git reads its settings from it");
      if (key === "core.hookspath") hookFolders.push(from(top, expandHome(value)));
      if (INCLUDE_SETTING.test(key)) this.guard(from(dirname(origin), expandHome(value)), "git's config includes it");
      const words = COMMAND_SETTING.test(key) ? [value, ...wordsOf(value)] : FILE_SETTING.test(key) ? [value] : [];
      this.guardWords(words, top, `git's config names it in ${key.replace(/\..*\./s, ".*.")}`);
    }
    for (const folder of hookFolders) this.readHooks(this.watch(folder), top);
  }

  private readHooks(folder: string, top: string) {
    const real = this.guardFolder(folder, "it is in git's hooks folder");
    if (!real || !statOf(real)?.isDirectory()) return;
    for (const name of readdirSync(real).filter((hook) => !hook.includes("."))) {
      const hook = this.guard(join(real, name), "a git hook is a symlink to it");
      if (!hook || !statOf(hook)?.isFile() || statSync(hook).size > HOOK_BYTES) continue;
      const scripts = wordsOf(readFileSync(hook, "utf8").replace(/^\s*#.*/gm, "")).filter((word) =>
        SCRIPT_WORD.test(word),
      );
      for (const base of [top, dirname(hook)]) this.guardWords(scripts, base, "a git hook names it");
    }
  }

  private guardWords(words: string[], base: string, reason: string) {
    for (const word of new Set(words)) {
      if (!word || word.length > 255 || word.includes("\0")) continue;
      this.guard(from(base, expandHome(word)), reason);
      // What follows a variable or a substitution is taken to start at `base`.
      if (/^(\$\w+)?\//.test(word)) this.guard(base + word.replace(/^\$\w+/, ""), reason);
    }
  }

  private watch(path: string) {
    this.stamps.set(path, statOf(path)?.mtimeMs);
    return path;
  }

  private guardFolder(absolute: string, reason: string) {
    const real = this.guard(absolute, reason);
    if (real) this.mark(this.folders, real, reason);
    return real;
  }

  /** Walks a path as the system would, whether or not it exists, marking each step. Returns where it ends. */
  private guard(absolute: string, reason: string): string | undefined {
    let at = "";
    const parts: string[] = [];
    const enter = (path: string) => {
      const { root } = parse(path);
      if (root) at = root;
      parts.unshift(...path.slice(root.length).split(process.platform === "win32" ? /[/\\]/ : "/"));
    };
    enter(absolute);
    for (let links = 0; parts.length > 0; ) {
      at = join(at, parts.shift() ?? "");
      this.mark(this.paths, at, reason);
      const target = linkTarget(at);
      if (target === undefined) continue;
      if (++links > MAX_LINKS) return undefined;
      at = dirname(at);
      enter(target);
    }
    return at;
  }

  private mark(marks: Map<string, string>, absolute: string, reason: string) {
    const path = pathWithin(this.root, absolute);
    if (path !== null && !marks.has(fold(path))) marks.set(fold(path), reason);
  }
}

function linkTarget(path: string) {
  try {
    return readlinkSync(path);
  } catch {
    // It is no symlink, or one that git could not follow either.
    return undefined;
  }
}
