import { changesetLimits, type FileVersion, readChangeset } from "../../protocol/changeset.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { MiB } from "../../protocol/limits.ts";

const HELD_NAME_BYTES = 128 * MiB;
/** The list goes into one event. */
const LISTED_NAME_BYTES = 4 * MiB;

const label = (version: FileVersion | null) => (version ? `${version.mode} ${version.id}` : "");

/** The net effect of a run of changesets, from bytes that were checked here. */
export class ChangedFiles {
  private readonly paths = new Map<string, { before: string; after: string }>();
  private nameBytes = 0;

  /** Throws unless the whole changeset is well formed and each file matches its id. */
  static async verify(changeset: AsyncIterable<Uint8Array>): Promise<ChangedFiles> {
    const changed = new ChangedFiles();
    for await (const { path, before, after } of readChangeset(changeset)) {
      changed.record(path.toString("latin1"), label(before), label(after));
    }
    return changed;
  }

  get size() {
    return this.paths.size;
  }

  add(later: ChangedFiles): this {
    for (const [path, { before, after }] of later.paths) this.record(path, before, after);
    return this;
  }

  names(): string[] {
    let room = LISTED_NAME_BYTES;
    const fitting = [...this.paths.keys()].sort().filter((path) => {
      room -= path.length;
      return room >= 0;
    });
    return fitting.map((path) => Buffer.from(path, "latin1").toString());
  }

  private record(path: string, before: string, after: string) {
    const first = this.paths.get(path)?.before ?? before;
    if (this.paths.delete(path)) this.nameBytes -= path.length;
    if (first === after) return;
    this.paths.set(path, { before: first, after });
    this.nameBytes += path.length;
    if (this.paths.size > changesetLimits.entries || this.nameBytes > HELD_NAME_BYTES) {
      throw new DrydockError("too_large", "The run changed too many files. List generated ones in .gitignore.");
    }
  }
}
