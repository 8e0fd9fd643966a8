import { readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, normalize, relative, resolve } from "node:path";
import ignore from "ignore";
import { codeOf, DrydockError } from "../../../protocol/errors.ts";
import { isWithin } from "../../../protocol/tree-paths.ts";
import type { OperationContext } from "../operation.ts";

/** What every file operation is told. */
export interface Scope {
  cwd: string;
  /** Gitignore syntax, from the workspace root. */
  deniedPaths?: readonly string[];
}

/** Undefined when the path that `attempt` uses does not exist. */
export function unlessMissing<Value>(attempt: () => Value): Value | undefined {
  try {
    return attempt();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Like realpath, but also says where a missing file or a dangling link would be made. */
function realPath(path: string, links = { left: 40 }): string {
  const existing = unlessMissing(() => realpathSync.native(path));
  if (existing) return existing;
  const parent = realPath(dirname(path), links);
  const entry = join(parent, basename(path));
  const real = unlessMissing(() => realpathSync.native(entry));
  const target = real ? undefined : unlessMissing(() => readlinkSync(entry));
  if (target === undefined) return real ?? entry;
  if (links.left-- === 0) throw new DrydockError("invalid", `${path} is a loop of symbolic links. Use another path.`);
  // Not `join`, which would cancel a `..` against a link before that link is followed.
  return realPath(isAbsolute(target) ? target : `${parent}/${target}`, links);
}

/** Decides which paths one call may touch, by where they really lead. */
export class Confinement {
  private readonly workspace: string;
  private readonly rules;

  constructor(
    private readonly scope: Scope,
    private readonly folders: Pick<OperationContext, "workspace" | "home" | "state">,
  ) {
    this.workspace = realPath(folders.workspace);
    this.rules = ignore({ ignorecase: true, allowRelativePaths: true }).add(scope.deniedPaths ?? []);
  }

  toRead(path: string): string {
    const { home, state } = this.folders;
    const rule = "File tools read only the workspace, the home folder and /tmp";
    return this.judge(path, realPath(this.absolute(path)), ["/tmp", home, state], rule);
  }

  toChange(path: string): string {
    return this.judgeChange(path, realPath(this.absolute(path)));
  }

  /** The directory entry itself: removing a link leaves its target alone. */
  toRemove(path: string): string {
    const absolute = this.absolute(path);
    return this.judgeChange(path, join(realPath(dirname(absolute)), basename(absolute)));
  }

  denies(real: string, isFolder = false): boolean {
    if (!this.scope.deniedPaths?.length || !real.startsWith(`${this.workspace}/`)) return false;
    return this.rules.ignores(real.slice(this.workspace.length + 1) + (isFolder ? "/" : ""));
  }

  /** The shortest plain way for the model to name a path. */
  shown(absolute: string): string {
    return isWithin(absolute, this.scope.cwd) ? relative(this.scope.cwd, absolute) || "." : absolute;
  }

  private absolute(path: string): string {
    if (path.includes("\0")) throw new DrydockError("invalid", "A path cannot hold a NUL character. Remove it.");
    return resolve(
      this.scope.cwd,
      normalize(path).replace(/^~(?=\/|$)/, () => this.folders.home),
    );
  }

  private judgeChange(path: string, real: string): string {
    return this.judge(path, real, ["/tmp"], "File tools change only the workspace and /tmp");
  }

  private judge(path: string, real: string, otherFolders: string[], rule: string): string {
    const absolute = this.absolute(path);
    const subject = real === absolute ? path : `${path} leads through a symbolic link to ${real}, which`;
    if (!isWithin(real, this.workspace) && !otherFolders.some((folder) => isWithin(real, realPath(folder)))) {
      throw new DrydockError("forbidden", `${subject} is outside the workspace (${this.workspace}). ${rule}.`);
    }
    if (this.denies(real) || this.denies(absolute)) {
      throw new DrydockError(
        "forbidden",
        `${subject} is denied by a permission rule. Work without it, or ask the user.`,
      );
    }
    return real;
  }
}
