import { mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { FileVersion } from "../../protocol/changeset.ts";
import { replaceFile } from "../../protocol/files.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import { nameOf } from "../../protocol/tree-paths.ts";
import { namesIn } from "../../runner/sources/store.ts";
import { type Content, save } from "./disk.ts";
import type { Shadow } from "./shadow.ts";

/** A path where the user's file is not the agent's, and what the next change to it must know. */
export interface Unsettled {
  path: string;
  /** The last change seen. */
  before: FileVersion | null;
  after: FileVersion | null;
  /** The last of the agent's versions that the user's file has taken in. */
  base: FileVersion | null;
  /** The last merge replaced the blob `replaced` with `result`, which it made from `ours` and `base`. */
  merge?: { replaced: string; result: string; ours: string; base: FileVersion };
  /** The id of an ignored file of the user's. The agent made its like, but it is not the agent's to change. */
  own?: string;
  /** Why the change waits for a yes. */
  held?: string;
}

const recordOf = (path: string) => join("unsettled", sha256Of(path));

/** One small file for each path, so that no write depends on another and none needs a lock. */
export class Ledger {
  constructor(private readonly shadow: Shadow) {}

  get(path: string): Unsettled | undefined {
    return this.parse(recordOf(path));
  }

  all(): Unsettled[] {
    return namesIn(join(this.shadow.path, "unsettled")).flatMap((name) => this.parse(join("unsettled", name)) ?? []);
  }

  put(record: Unsettled) {
    this.shadow.write(recordOf(record.path), JSON.stringify(record));
  }

  clear(path: string) {
    this.shadow.remove(recordOf(path));
  }

  /** Where the agent's version is kept: out of the tree, and under a name that no tool acts on. */
  asidePath(path: string, { id }: FileVersion) {
    return join(
      this.shadow.path,
      "aside",
      `${id}-${nameOf(path)
        .slice(-80)
        .replace(/[^\w.-]/g, "_")}`,
    );
  }

  setAside(path: string, version: FileVersion, content: Content) {
    const [draft, aside] = [this.shadow.scratch(), this.asidePath(path, version)];
    mkdirSync(dirname(aside), { recursive: true });
    try {
      save(draft, content, 0o600);
      replaceFile(draft, aside);
    } finally {
      rmSync(draft, { force: true });
    }
    return aside;
  }

  private parse(name: string): Unsettled | undefined {
    const text = this.shadow.read(name);
    return text ? JSON.parse(text) : undefined;
  }
}
