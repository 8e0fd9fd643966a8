import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { MiB } from "../../protocol/limits.ts";
import { fetchCommit } from "./fetch.ts";
import { isInstructionFile } from "./grounding.ts";
import { lfsBlobs } from "./lfs/content.ts";
import { couldBePointer, type Pointer, parsePointer } from "./lfs/pointer.ts";
import type { Turn } from "./mirror.ts";
import { explaining, type Remote } from "./remote.ts";
import { openSubmodule, resolveUrl, submoduleUrls, turnFor } from "./submodules.ts";
import { TreeSize } from "./tree-size.ts";
import { Draft, type Entry, entriesOf, GITLINK, shown, textsOf } from "./trees.ts";

export const assemblyLimits = { submodules: 200, lfsFiles: 50_000 } as const;

/** A commit's files as a recursive clone would have them, and the names of the instruction files at its top. */
export async function assemble(turn: Turn, remote: Remote, commit: string, tree: string) {
  const assembly = new Assembly();
  await assembly.add(turn, remote, commit, "");
  const { additions, instructionFiles } = assembly;
  if (additions.length === 0) return { tree, instructionFiles };
  return Draft.of(turn.mirror, commit, async (draft) => {
    await draft.put(additions);
    return { tree: await draft.write(), instructionFiles };
  });
}

class Assembly {
  /** What goes over the top commit's own tree: LFS content for pointers, and files for submodules. */
  readonly additions: Entry[] = [];
  readonly instructionFiles: string[] = [];
  private readonly size = new TreeSize("Clone it sparsely and run the agent in the clone.");
  private readonly counts = { submodules: 0, lfsFiles: 0 };

  async add(turn: Turn, remote: Remote, commit: string, prefix: string): Promise<void> {
    turn.checkSize();
    const links: Entry[] = [];
    const small: Entry[] = [];
    const attributes: Entry[] = [];
    for await (const entry of entriesOf(turn.mirror, commit)) {
      const { mode, path, size } = entry;
      this.size.add(prefix + path, size);
      if (prefix) this.additions.push({ ...entry, path: prefix + path });
      else if (isInstructionFile(path)) this.instructionFiles.push(path);
      if (mode === GITLINK) links.push(entry);
      if (couldBePointer(size)) small.push(entry);
      if (/(^|\/)\.gitattributes$/.test(path) && size > 0 && size < 16 * MiB) attributes.push(entry);
    }
    this.size.checkBytes();
    for await (const [, text] of textsOf(turn.mirror, attributes)) {
      if (!text.includes("filter=lfs")) continue;
      await this.addLfsFiles(turn, remote, commit, prefix, small);
      break;
    }
    if (links.length > 0) await this.addSubmodules(turn, remote, commit, prefix, links);
  }

  private async addLfsFiles(turn: Turn, remote: Remote, commit: string, prefix: string, small: Entry[]) {
    const { mirror } = turn;
    const files: (Entry & Pointer)[] = [];
    for await (const [entry, text] of textsOf(mirror, await Draft.of(mirror, commit, (draft) => draft.inLfs(small)))) {
      const pointer = parsePointer(text);
      if (!pointer) continue;
      this.count("lfsFiles", "LFS files");
      this.size.add(prefix + entry.path, pointer.size);
      files.push({ ...entry, ...pointer });
    }
    this.size.checkBytes();
    const blobOf = await lfsBlobs(turn, remote, commit, files);
    for (const file of files) this.additions.push({ mode: file.mode, id: blobOf(file), path: prefix + file.path });
  }

  private async addSubmodules(turn: Turn, parent: Remote, commit: string, prefix: string, links: Entry[]) {
    const urls = await submoduleUrls(turn.mirror, commit);
    for (const { id, path } of links) {
      const written = urls.get(path);
      if (!written) continue;
      this.count("submodules", "submodules");
      const failure = `Cannot fetch the submodule ${shown(prefix + path)}`;
      const open = async () => {
        const url = resolveUrl(parent.url, written);
        const inner = turnFor(turn, parent.url, url);
        return { inner, remote: await openSubmodule(inner, url) };
      };
      const { inner, remote } = await open().catch((error) => {
        throw new DrydockError("invalid", `${failure}. ${messageOf(error)}`);
      });
      const nextStep =
        "Check that its commit was pushed. On a server, a private one needs `agent repos add` too. Locally, one of another owner gets none of your keys: run the agent in a clone.";
      await fetchCommit(turn.mirror, remote, id).catch(explaining(remote, `${failure} from ${remote.url}`, nextStep));
      await this.add(inner, remote, id, `${prefix}${path}/`);
    }
  }

  private count(what: keyof typeof assemblyLimits, name: string) {
    if (++this.counts[what] <= assemblyLimits[what]) return;
    const message = `The repository has more than ${assemblyLimits[what]} ${name}. Clone it and run the agent in the clone.`;
    throw new DrydockError("too_large", message);
  }
}
