import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { afterEach, beforeEach, vi } from "vitest";
import { openTreeWriter } from "../../cli/tree/apply.ts";
import { locateTree } from "../../cli/tree/locate.ts";
import { blobId, type FileMode, writeChangeset } from "../../protocol/changeset.ts";

export type File = string | Buffer | { link: string } | { run: string };

let base: string;
export const scratch = (name = "folder") => fs.mkdtempSync(join(base, `${name}-`));

/** Each test is a user of its own, with an empty home directory and git config. */
export function freshUser() {
  beforeEach(() => {
    base = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "drydock-tree-")));
    const home = scratch("user");
    vi.stubEnv("HOME", home);
    vi.stubEnv("XDG_CONFIG_HOME", join(home, ".config"));
    vi.stubEnv("GIT_CONFIG_GLOBAL", join(home, ".gitconfig"));
    vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1");
    const config = "[user]\nname = Test\nemail = test@localhost\n[init]\ndefaultBranch = main\n";
    fs.writeFileSync(join(home, ".gitconfig"), `${config}[protocol]\nallow = always\n`);
  });
  afterEach(() => {
    vi.unstubAllEnvs();
    fs.rmSync(base, { recursive: true, force: true, maxRetries: 3 });
  });
}

export class Project {
  readonly home = scratch("state");

  constructor(
    files: Record<string, File> = {},
    readonly root = scratch("project"),
  ) {
    this.write(files);
  }

  static committed(files: Record<string, File> = { "a.txt": "a\n" }, ...init: string[]) {
    const project = new Project(files);
    project.git("init", "-q", "--template=", ...init);
    project.commit();
    return project;
  }

  clone(...flags: string[]) {
    const clone = new Project();
    clone.git("clone", "-q", ...flags, `file://${this.root}`, ".");
    return clone;
  }

  git(...args: string[]) {
    return execFileSync("git", args, { cwd: this.root, encoding: "utf8", stdio: "pipe" }).trimEnd();
  }

  commit(message = "Work") {
    this.git("add", "-A");
    this.git("commit", "-q", "--allow-empty", "-m", message);
    return this.git("rev-parse", "HEAD");
  }

  /** Adds `count` empty commits to main. */
  growHistory(count: number) {
    const commit = (n: number) =>
      `commit refs/heads/main\ncommitter Test <test@localhost> ${2e9 + n} +0000\ndata 1\nc\n${n ? "" : "from refs/heads/main^0\n"}\n`;
    const input = Array.from({ length: count }, (_, n) => commit(n)).join("");
    execFileSync("git", ["fast-import", "--quiet"], { cwd: this.root, input });
  }

  path = (name: string) => join(this.root, name);
  read = (name: string) => fs.readFileSync(this.path(name), "utf8");
  has = (name: string) => fs.lstatSync(this.path(name), { throwIfNoEntry: false }) !== undefined;
  remove = (name: string) => fs.rmSync(this.path(name), { recursive: true, force: true });

  write(files: Record<string, File>) {
    for (const [name, file] of Object.entries(files)) {
      fs.mkdirSync(dirname(this.path(name)), { recursive: true });
      this.remove(name);
      const { mode, bytes } = versionOf(file);
      if (mode === "120000") fs.symlinkSync(bytes, this.path(name));
      else fs.writeFileSync(this.path(name), bytes, { mode: mode === "100755" ? 0o755 : 0o644 });
    }
  }

  /** Every file outside .git, as "MODE ID" by path, with one character for each byte of a name. */
  files(folder = ""): Record<string, string> {
    const at = (path: string) => Buffer.concat([Buffer.from(`${this.root}/`), Buffer.from(path, "latin1")]);
    const found: Record<string, string> = {};
    for (const name of fs.readdirSync(at(folder), "latin1").filter((name) => name !== ".git")) {
      const path = folder + name;
      const stat = fs.lstatSync(at(path));
      if (stat.isDirectory()) Object.assign(found, this.files(`${path}/`));
      else if (stat.isSymbolicLink()) found[path] = `120000 ${blobId(fs.readlinkSync(at(path), "buffer"))}`;
      else found[path] = `${stat.mode & 0o100 ? "100755" : "100644"} ${blobId(fs.readFileSync(at(path)))}`;
    }
    return found;
  }

  async writer() {
    const writer = openTreeWriter({ tree: await locateTree(this.root), home: this.home });
    return Object.assign(writer, { step: (edits: Edits) => writer.apply(changeset(edits)) });
  }
}

function versionOf(file: File): { mode: FileMode; id: string; bytes: Buffer } {
  const plain = typeof file === "string" || Buffer.isBuffer(file);
  const bytes = Buffer.from(plain ? file : "link" in file ? file.link : file.run);
  return { mode: plain ? "100644" : "link" in file ? "120000" : "100755", id: blobId(bytes), bytes };
}

export type Edits = Record<string, [before: File | null, after: File | null]>;

export function changeset(edits: Edits, encoding: BufferEncoding = "utf8") {
  const changes = Object.entries(edits).map(([path, sides]) => {
    const [before, after] = sides.map((side) => (side === null ? null : versionOf(side)));
    const content = after ? [after.bytes] : [];
    return {
      path: Buffer.from(path, encoding),
      before: before!,
      after: after!,
      size: after?.bytes.length ?? 0,
      content,
    };
  });
  return Readable.from(writeChangeset(changes));
}

export const added = (files: Record<string, File>): Edits =>
  Object.fromEntries(Object.entries(files).map(([path, file]) => [path, [null, file]]));

export const pathsOf = (reported: { path: string }[]) => reported.map(({ path }) => path).sort();
