import { existsSync, readFileSync, realpathSync, rmSync, statSync, utimes } from "node:fs";
import { join, resolve } from "node:path";
import { DAY_MS } from "../../protocol/limits.ts";
import { IN_USE_MS, KEEP_MS, namesIn, removeOlder, Store } from "../../runner/sources/store.ts";
import { DEFAULT_IGNORES } from "./ignored.ts";
import type { Tree } from "./locate.ts";
import { pathWithin } from "./paths.ts";
import { type Repository, repositoryAt } from "./repository.ts";

const SWEEP_EVERY_MS = 7 * DAY_MS;

const inUse = new Set<string>();

/** Shows `agent prune` that a store is in use, for as long as this process lives. */
function keepTouching(path: string) {
  if (inUse.has(path)) return;
  inUse.add(path);
  setInterval(() => utimes(path, new Date(), new Date(), () => {}), IN_USE_MS / 4).unref();
}

/** Our own repository beside a user's tree. It borrows the user's objects, and holds snapshots and merge bases. */
export class Shadow extends Store {
  readonly root: string;
  readonly repository: Repository | null;
  /** Drydock's own state, should it be inside the tree. It is neither sent nor written to. */
  readonly homeInTree: string | null;

  constructor(tree: Tree, home: string) {
    super(resolve(home, "trees", tree.source.key), {
      "info/attributes": "* -text -filter -ident !eol !working-tree-encoding\n",
      "info/exclude": DEFAULT_IGNORES,
      swept: "",
    });
    keepTouching(this.path);
    this.root = tree.root;
    this.repository = repositoryAt(tree.root);
    this.homeInTree = pathWithin(tree.root, realpathSync.native(home));
  }

  read(name: string): string | undefined {
    const file = join(this.path, name);
    return existsSync(file) ? readFileSync(file, "utf8") : undefined;
  }

  remove(name: string) {
    rmSync(join(this.path, name), { recursive: true, force: true });
  }

  borrowObjects(lender: Repository | null) {
    const alternates = lender ? `${join(lender.commonDir, "objects")}\n` : "";
    if (this.read("objects/info/alternates") !== alternates) this.write("objects/info/alternates", alternates);
  }

  get needsSweep() {
    return Date.now() - statSync(join(this.path, "swept")).mtimeMs > SWEEP_EVERY_MS;
  }

  /** Call it after hashing the whole tree anew, which renews the date of each object still in use. */
  sweep() {
    this.write("swept", "");
    const objects = namesIn(join(this.path, "objects")).filter((name) => name !== "info");
    for (const folder of [...objects.map((name) => join("objects", name)), "aside", "unsettled"]) {
      removeOlder(join(this.path, folder), KEEP_MS);
    }
    for (const folder of ["scratch", "indexes"]) removeOlder(join(this.path, folder), DAY_MS);
    removeOlder(join(this.path, ".."), KEEP_MS);
  }
}
