import { mkdirSync, realpathSync, type Stats } from "node:fs";
import { toTreePath } from "../../../protocol/tree-paths.ts";
import type { Scope } from "../files/confinement.ts";
import type { OperationContext } from "../operation.ts";
import { bytesOf } from "../workspace/disk.ts";
import { Scanner } from "../workspace/scanner.ts";

export type Folders = Pick<OperationContext, "workspace" | "home" | "state">;

/** What a method of the second script is told, besides its own input. */
export type Placed = Scope & { folders: Folders };

/** Follows the files that git would track, as checkpoints do. */
export class Changes {
  readonly root: string;
  /** By path from the root. */
  readonly files = new Map<string, Stats>();
  #scanner: Scanner | undefined;

  constructor(
    workspace: string,
    private readonly sentinels: string,
  ) {
    this.root = realpathSync(workspace);
  }

  /** The file system's time when `take` last looked. */
  get clock(): number {
    return this.#scanner?.clock ?? 0;
  }

  /** The paths that may have been added, changed or removed since the last call. */
  async take(): Promise<Set<string>> {
    const changed = new Set<string>();
    // A command may have removed the folder of the watcher's sentinels.
    if (mkdirSync(this.sentinels, { recursive: true })) this.close();
    const known = () => [...this.files.keys()].map(toTreePath);
    this.#scanner ??= new Scanner(toTreePath(this.root), toTreePath(this.sentinels), new Map(), known());
    try {
      await this.#scanner.refresh((raw, stats) => {
        const path = bytesOf(raw).toString();
        changed.add(path);
        if (stats?.isFile()) this.files.set(path, stats);
        else this.files.delete(path);
      });
    } catch (error) {
      this.close();
      throw error;
    }
    return changed;
  }

  close(): void {
    this.#scanner?.close();
    this.#scanner = undefined;
  }
}
