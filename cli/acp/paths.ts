import { readFileSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { MiB } from "../../protocol/limits.ts";
import { resolvePath } from "../../protocol/resolve-path.ts";
import { isWithin, toText } from "../../protocol/tree-paths.ts";
import { sandboxPaths } from "../../runner/toolbox/operation.ts";
import { foldersAbove, pathWithin, statOf } from "../tree/paths.ts";

const SHOWN_FILE_BYTES = 1 * MiB;

/** Translates between the editor's paths and the sandbox's. */
export class Paths {
  /** As the editor spells it, which may be through a symlink. */
  private readonly root: string;

  /** `cwd` is the editor's folder, which is `subdirectory` of the tree. */
  constructor(
    cwd: string,
    subdirectory: string,
    /** Where the session's commands start, in the tree. */
    private readonly working = subdirectory,
  ) {
    this.root = resolve(cwd, posix.relative(`/${subdirectory}`, "/"));
  }

  /** Undefined for a path outside the workspace, which is not the user's file of that name. */
  onDisk(modelPath: string): string | undefined {
    const inTree = this.inTree(modelPath);
    return inTree === undefined ? undefined : join(this.root, inTree);
  }

  /** The user's copy of a small, plain file. */
  read(modelPath: string): string | undefined {
    const inTree = this.inTree(modelPath);
    if (!inTree) return undefined;
    try {
      const isDirect = foldersAbove(inTree).every(
        (folder) => !folder || statOf(join(this.root, folder))?.isDirectory(),
      );
      const file = isDirect ? statOf(join(this.root, inTree)) : undefined;
      return file?.isFile() && file.size <= SHOWN_FILE_BYTES
        ? readFileSync(join(this.root, inTree), "utf8")
        : undefined;
    } catch {
      return undefined;
    }
  }

  /** A file of the project by the name that the model knows it under, with the lines if the URI has them. */
  forModel(uri: string): string {
    if (!uri.startsWith("file:///") || !URL.canParse(uri)) return uri;
    const inTree = pathWithin(this.root, fileURLToPath(uri));
    if (inTree === null) return uri;
    return (posix.relative(`/${this.working}`, `/${toText(inTree)}`) || ".") + new URL(uri).hash;
  }

  private inTree(modelPath: string): string | undefined {
    const path = resolvePath(`${sandboxPaths.workspace}/${this.working}`, modelPath);
    // On Windows a backslash would be a way out.
    if (!isWithin(path, sandboxPaths.workspace) || /[\\\0]/.test(path)) return undefined;
    return posix.relative(sandboxPaths.workspace, path);
  }
}
