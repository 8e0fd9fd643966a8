import { createHmac, randomBytes } from "node:crypto";
import { closeSync, existsSync, fsyncSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import { replaceFile } from "../../protocol/files.ts";
import { decrypt, encrypt } from "./cipher.ts";

const VARIABLE = "AGENT_SECRET_KEYS";

interface Key {
  id: string;
  bytes: Buffer;
}

/** What a sealed text is, and whose. It opens under no other. */
type Context = readonly string[];

export const keyIdOf = (sealed: string) => sealed.slice(0, sealed.indexOf("."));

const keyOf = (bytes: Buffer): Key => ({
  id: createHmac("sha256", bytes).update("drydock key id").digest("hex").slice(0, 8),
  bytes,
});

function parseKeys(text: string, place: string): Key[] {
  const written = text.split(/[\s,]+/).filter(Boolean);
  if (written.length > 0 && written.every((key) => /^[\w+/-]{43}=?$/.test(key))) {
    return written.map((key) => keyOf(Buffer.from(key, "base64")));
  }
  throw new DrydockError(
    "conflict",
    `${place} must hold keys of 32 bytes in base64, newest first. Make one with: openssl rand -base64 32`,
  );
}

/** Encrypts all that the control plane must keep secret at rest. The keys are never in the database. */
export class Keyring {
  /** Whether the operator gave the keys, so that every replica has them. Otherwise they are in a file. */
  readonly isConfigured: boolean;
  readonly place: string;
  private keys: Key[];

  constructor(home: string, configured: string | undefined) {
    this.isConfigured = configured !== undefined;
    this.place = configured === undefined ? join(home, "secrets.key") : VARIABLE;
    this.keys = configured === undefined ? [] : parseKeys(configured, VARIABLE);
  }

  /** The id of the first key. Without one, it makes the file: call it only when nothing stored needs a lost key. */
  newest(): string {
    return this.reload()[0]?.id ?? this.add();
  }

  /** Puts a new key at the top of the file. The old ones stay, as backups need them. */
  add(): string {
    const key = keyOf(randomBytes(32));
    const lines = [key, ...this.reload()].map(({ bytes }) => `${bytes.toString("base64")}\n`);
    writeFileSync(`${this.place}.new`, lines.join(""), { mode: 0o600, flush: true });
    replaceFile(`${this.place}.new`, this.place);
    // The name must reach the disk before anything that needs the key does. Windows cannot sync a folder.
    if (process.platform !== "win32") {
      const folder = openSync(dirname(this.place), "r");
      fsyncSync(folder);
      closeSync(folder);
    }
    return key.id;
  }

  seal(text: string, context: Context, id = this.newest()): string {
    return `${id}.${encrypt(this.require(id), text, JSON.stringify(context)).toString("base64")}`;
  }

  open(sealed: string, context: Context): string {
    const id = keyIdOf(sealed);
    const key = this.require(id);
    const bytes = Buffer.from(sealed.slice(id.length + 1), "base64");
    try {
      return decrypt(key, bytes, JSON.stringify(context));
    } catch {
      throw new DrydockError("conflict", `The stored ${context.join(" ")} was damaged or moved. Set it again.`);
    }
  }

  has(id: string): boolean {
    return this.find(id) !== undefined;
  }

  /** The key with this id, or an error that says how to get it. */
  require(id: string): Buffer {
    const key = this.find(id);
    if (key) return key.bytes;
    throw new DrydockError(
      "conflict",
      `The secrets are encrypted with key ${id}, which is not in this server's ${this.place}. Restore it there, or give every replica the same keys in ${VARIABLE}. If it is lost, remove each stored secret with \`agent secrets rm\`, and each webhook and local schedule, then set them again.`,
    );
  }

  private find(id: string): Key | undefined {
    const named = (key: Key) => key.id === id;
    return this.keys.find(named) ?? this.reload().find(named);
  }

  /** Replicas may share the file, and one of them may have added a key. */
  private reload(): Key[] {
    if (this.isConfigured) return this.keys;
    this.keys = existsSync(this.place) ? parseKeys(readFileSync(this.place, "utf8"), this.place) : [];
    return this.keys;
  }
}
