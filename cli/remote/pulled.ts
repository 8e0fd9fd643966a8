import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { StoredEvent } from "../../protocol/events.ts";
import { advanceWorkspace, foldWorkspace } from "../../protocol/workspace-state.ts";
import { deliveredThrough } from "../run/delivery-cursor.ts";
import type { Tree } from "../tree/locate.ts";

/** How much of a session a directory has. Both counts mean the same after the session has moved. */
export interface Progress {
  /** Null if the directory has not even the files that the session began with. */
  version: number | null;
  bundles: number;
}

/** A session that has left this machine. A command attached to the old copy may still have been delivering it. */
interface Inherited {
  from: string;
  /** By the old copy's `seq`. */
  marks: [number, Progress][];
}

export const bundlesIn = (log: StoredEvent[]) =>
  log.flatMap((event) =>
    event.type === "run_finished" ? event.artifacts.filter(({ kind }) => kind === "commits") : [],
  );

/** What `agent pull` has brought of one session into one directory. */
export class Pulled {
  private readonly file: string;

  constructor(
    private readonly home: string,
    tree: Tree,
    session: string,
  ) {
    this.file = join(home, "pulled", `${tree.source.key}-${encodeURIComponent(session)}`);
  }

  read(): Progress | undefined {
    if (!existsSync(this.file)) return undefined;
    const record: Progress | Inherited = JSON.parse(readFileSync(this.file, "utf8"));
    if (!("from" in record)) return record;
    const through = deliveredThrough(this.home, record.from);
    return record.marks.findLast(([seq]) => seq <= through)?.[1];
  }

  write(record: Progress | Inherited): void {
    const draft = `${this.file}.${randomUUID()}`;
    mkdirSync(dirname(draft), { recursive: true, mode: 0o700 });
    writeFileSync(draft, JSON.stringify(record));
    renameSync(draft, this.file);
  }

  /** Starts from what the local session `from`, whose log this is, has delivered. */
  inherit(from: string, log: StoredEvent[]): void {
    const workspace = foldWorkspace([]);
    const marks: Inherited["marks"] = [[0, { version: 0, bundles: 0 }]];
    let bundles = 0;
    for (const event of log) {
      const before = workspace.current;
      const added = bundlesIn([event]).length;
      advanceWorkspace(workspace, event);
      bundles += added;
      if (added || workspace.current !== before)
        marks.push([event.seq, { version: workspace.current.number, bundles }]);
    }
    this.write({ from, marks });
  }
}
