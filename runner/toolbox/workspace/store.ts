import { createHash } from "node:crypto";
import { closeSync, mkdirSync, openSync, readSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { blobHash } from "../../../protocol/changeset.ts";
import { toTreePath } from "../../../protocol/tree-paths.ts";
import { chunksOf, keepOnly, openPlainFile, removeTree, statOf } from "./disk.ts";
import { type GitContext, git } from "./git.ts";

const CHECKSUM_BYTES = 20;

/** The bytes of every file version that the toolbox knows: a snapshot's in git packs, later ones as plain copies. */
export class Store {
  readonly objects: string;
  private readonly packs: string;
  private readonly copies: string;

  constructor(readonly folder: string) {
    this.objects = `${folder}/objects`;
    this.packs = `${this.objects}/pack`;
    this.copies = `${folder}/copies`;
  }

  create() {
    for (const folder of [this.packs, this.copies]) mkdirSync(folder, { recursive: true });
  }

  /** A new bare repository that borrows the store's objects, so that no setting or hook of the past is in force. */
  scratchRepository(alsoBorrowed: string[] = []): { GIT_DIR: string } {
    const GIT_DIR = `${this.folder}/scratch`;
    removeTree(toTreePath(GIT_DIR));
    for (const folder of ["objects/info", "refs"]) mkdirSync(`${GIT_DIR}/${folder}`, { recursive: true });
    writeFileSync(`${GIT_DIR}/HEAD`, "ref: refs/heads/none\n");
    writeFileSync(`${GIT_DIR}/config`, "[core]\n\tbare = true\n[fastimport]\n\tunpackLimit = 0\n");
    writeFileSync(`${GIT_DIR}/objects/info/alternates`, [this.objects, ...alsoBorrowed, ""].join("\n"));
    return { GIT_DIR };
  }

  /** An index repeats its pack's checksum, which shows cheaply that neither was cut short. */
  hasPack(sha256: string): boolean {
    const own = trailer(`${this.packs}/${sha256}.pack`, CHECKSUM_BYTES);
    return own !== null && own === trailer(`${this.packs}/${sha256}.idx`, 2 * CHECKSUM_BYTES);
  }

  async addPack(context: GitContext, sha256: string, input: AsyncIterable<Uint8Array>) {
    const env = this.scratchRepository();
    const incoming = `${env.GIT_DIR}/incoming`;
    await git(context, ["index-pack", "--stdin", "--fix-thin", `${incoming}.pack`], { env, input });
    for (const type of ["pack", "idx"]) renameSync(`${incoming}.${type}`, `${this.packs}/${sha256}.${type}`);
  }

  keepOnlyPacks(packs: readonly string[]) {
    const files = packs.flatMap((sha256) => [`pack/${sha256}.pack`, `pack/${sha256}.idx`]);
    keepOnly(toTreePath(this.objects), files);
    this.create();
  }

  /** `write` fills the copy, and gives its blob id, or null to drop it. */
  async addCopy(path: string, write: (append: (chunk: Uint8Array) => void) => Promise<string | null>) {
    const incoming = `${this.copies}/incoming`;
    const fd = openSync(incoming, "w");
    try {
      const id = await write((chunk) => writeFileSync(fd, chunk));
      if (id) renameSync(incoming, this.copyFile(path, id));
    } finally {
      closeSync(fd);
    }
  }

  hasCopy = (path: string, id: string) => statOf(toTreePath(this.copyFile(path, id))) !== undefined;
  removeCopy = (path: string, id: string) => rmSync(this.copyFile(path, id), { force: true });

  /** The content throws at its end if the copy is damaged. */
  readCopy(path: string, id: string): { size: number; content: Iterable<Buffer> } {
    const file = this.copyFile(path, id);
    const { size } = statSync(file);
    return { size, content: verifiedChunks(file, size, id) };
  }

  keepOnlyCopies(copies: readonly { path: string; id: string }[]) {
    keepOnly(
      toTreePath(this.copies),
      copies.map(({ path, id }) => copyName(path, id)),
    );
  }

  private copyFile(path: string, id: string) {
    return `${this.copies}/${copyName(path, id)}`;
  }
}

/** No two paths share a copy, so one can go as soon as its path has moved on. */
const copyName = (path: string, id: string) => createHash("sha1").update(id).update(path).digest("hex");

function* verifiedChunks(file: string, size: number, id: string) {
  const fd = openSync(file, "r");
  try {
    const hash = blobHash(size);
    for (const chunk of chunksOf(fd, size)) {
      hash.update(chunk);
      yield chunk;
    }
    if (hash.digest("hex") !== id) throw new Error(`The volume's copy of blob ${id} is damaged.`);
  } finally {
    closeSync(fd);
  }
}

function trailer(path: string, fromEnd: number): string | null {
  const file = openPlainFile(toTreePath(path));
  if (!file) return null;
  const checksum = Buffer.alloc(CHECKSUM_BYTES);
  const whole = file.stats.size > fromEnd;
  if (whole) readSync(file.fd, checksum, 0, CHECKSUM_BYTES, file.stats.size - fromEnd);
  closeSync(file.fd);
  return whole ? checksum.toString("hex") : null;
}
