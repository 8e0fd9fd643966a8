import { keyIdOf } from "../secrets/keyring.ts";
import { fieldsOf, type Row } from "./rows.ts";
import type { Table } from "./schema.ts";

/** What a backup holds. */
export class Contents {
  readonly rows = new Map<string, number>();
  /** The ids of the keys that its secrets are encrypted with. It never holds the keys. */
  readonly keys = new Set<string>();
  blobs = 0;

  constructor(readonly createdAt: number) {}

  addFrom(table: Table, rows: Row[]): void {
    const { name } = table;
    this.rows.set(name, (this.rows.get(name) ?? 0) + rows.length);
    if (name !== "secrets" && name !== "jobs") return;
    for (const { kind, content, sealed_operator } of fieldsOf(table, rows)) {
      const sealed = kind === "stored" ? content : sealed_operator;
      if (typeof sealed === "string") this.keys.add(keyIdOf(sealed));
    }
  }
}

/**
 * Whoever held the signing keys could forge job tokens. A restored server makes its own key, which also ends every earlier token:
 * an epoch alone would not, since the restored log hands out again the epochs that came after the backup.
 * It makes its own mark for blobs too, so that it never collects those of the original from a shared bucket.
 */
export const NEVER_COPIED = ["signing_keys", "collector"];
