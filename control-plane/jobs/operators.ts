import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import type { OperatorSettings } from "../../protocol/operator.ts";

const CIPHER = "aes-256-gcm";

/** Whose settings a job runs under: the server's, or those a local prompt brought, which hold model keys. */
export class Operators {
  private key?: Buffer;

  constructor(
    private readonly server: OperatorSettings,
    private readonly local: boolean,
    private readonly home: string,
  ) {}

  seal(session: string, operator: OperatorSettings): string {
    if (!this.local) {
      throw new DrydockError("forbidden", "This server runs jobs under its own settings. Leave `operator` out.");
    }
    const nonce = randomBytes(12);
    const cipher = createCipheriv(CIPHER, this.loadKey(), nonce).setAAD(Buffer.from(session));
    const data = Buffer.concat([cipher.update(JSON.stringify(operator)), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), data]).toString("base64");
  }

  /** Undefined if the key file is no longer the one that sealed them. */
  settingsOf(session: string, sealed: string | null): OperatorSettings | undefined {
    if (sealed === null) return this.server;
    const bytes = Buffer.from(sealed, "base64");
    try {
      const decipher = createDecipheriv(CIPHER, this.loadKey(), bytes.subarray(0, 12));
      decipher.setAAD(Buffer.from(session)).setAuthTag(bytes.subarray(12, 28));
      return JSON.parse(Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]).toString());
    } catch {
      return undefined;
    }
  }

  private loadKey(): Buffer {
    if (this.key) return this.key;
    const path = join(this.home, "jobs.key");
    if (!existsSync(path)) {
      writeFileSync(`${path}.new`, randomBytes(32), { mode: 0o600, flush: true });
      renameSync(`${path}.new`, path);
    }
    this.key = readFileSync(path);
    return this.key;
  }
}
