import { createHash } from "node:crypto";
import type { GitHub, Repository } from "./client.ts";
import { unfit } from "./patch.ts";

const FOLDER = "040000";

interface Entry {
  mode: string;
  id: string;
}

/** A git tree on GitHub, changed in memory. Only the folders on the way to a changed path are fetched. */
export class Folder {
  private readonly opened = new Map<string, Folder>();

  private constructor(
    private readonly open: (id: string) => Promise<Folder>,
    private readonly entries: Map<string, Entry>,
  ) {}

  static async fetch(github: GitHub, repository: Repository, id: string): Promise<Folder> {
    const { data } = await github.request("GET /repos/{owner}/{repo}/git/trees/{tree_sha}", {
      ...repository,
      tree_sha: id,
    });
    if (data.truncated) throw unfit("a folder is too large for GitHub's API to list");
    const entries = new Map(data.tree.map(({ path, mode, sha }) => [path, { mode, id: sha }]));
    return new Folder((inner) => Folder.fetch(github, repository, inner), entries);
  }

  async find(path: string): Promise<Entry | undefined> {
    const [folder, name] = await this.parentOf(path);
    return folder.entries.get(name);
  }

  /** Removes what is at a path, and gives it. */
  async take(path: string): Promise<Entry | undefined> {
    const [folder, name] = await this.parentOf(path);
    const entry = folder.entries.get(name);
    folder.entries.delete(name);
    return entry;
  }

  async put(path: string, entry: Entry): Promise<void> {
    const [folder, name] = await this.parentOf(path);
    const inner = folder.opened.get(name);
    const taken = inner ? inner.id() !== EMPTY_TREE : folder.entries.has(name);
    if (taken) throw unfit(`the base commit already has ${JSON.stringify(path)}`);
    folder.opened.delete(name);
    folder.entries.set(name, entry);
  }

  /** The id that git gives this tree, in which a folder sorts as if its name ended in a slash. */
  id(): string {
    const rows = [...this.listing()].map(([name, { mode, id }]) => ({
      key: Buffer.from(mode === FOLDER ? `${name}/` : name),
      bytes: [Buffer.from(`${Number(mode)} ${name}\0`), Buffer.from(id, "hex")],
    }));
    const body = Buffer.concat(rows.sort((a, b) => a.key.compare(b.key)).flatMap(({ bytes }) => bytes));
    return createHash("sha1").update(`tree ${body.length}\0`).update(body).digest("hex");
  }

  /** Git keeps no empty folder. */
  private listing(): Map<string, Entry> {
    const listing = new Map(this.entries);
    for (const [name, folder] of this.opened) {
      const id = folder.id();
      if (id === EMPTY_TREE) listing.delete(name);
      else listing.set(name, { mode: FOLDER, id });
    }
    return listing;
  }

  private async parentOf(path: string): Promise<[Folder, string]> {
    const slash = path.indexOf("/");
    if (slash < 0) return [this, path];
    const name = path.slice(0, slash);
    let inner = this.opened.get(name);
    if (!inner) {
      const entry = this.entries.get(name);
      if (entry && entry.mode !== FOLDER) throw unfit(`${JSON.stringify(name)} is a submodule, a link or a file`);
      inner = entry ? await this.open(entry.id) : new Folder(this.open, new Map());
      this.opened.set(name, inner);
    }
    return inner.parentOf(path.slice(slash + 1));
  }
}

const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
